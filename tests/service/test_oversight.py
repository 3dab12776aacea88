import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from helpers import CAPTIONS, run
from memehub.toolkit import ErrorLimits
from memehub_moderation.store.limit_test import Check, Outcome, breaches
from store_helpers import STORE, copy, reviewing, wait_for

TASK = memehub.Task("tone", ("kind", "rude"), benign="kind")


@pytest.fixture
def place(request):
    if getattr(request, "param", "sqlite") == "sqlite":
        yield STORE
    else:
        from postgres_server import Postgres

        with Postgres() as server:
            yield server.new_database()


@pytest.fixture
def page(sure_model, place):
    with reviewing(model=sure_model, decisions=place, reader="silent") as client:
        yield client


def tone(client, seed, kind="kind", variant=0):
    fields = {"text": CAPTIONS[kind], "post_id": f"{seed}/{variant}"}
    return client.send_file(copy(seed, variant), **fields)[0]["tasks"]["tone"]


def waiting(page):
    """By seed."""
    cards = []
    while (meme := page.next()) and meme["case"] not in (card["case"] for card in cards):
        cards.append(meme)
        page.call("skip")
    return {int(card["posts"][0]["post_id"].partition("/")[0]): card for card in cards}


def test_spot_checks_go_to_the_page_and_change_no_answer(serve, sure_model, page):
    plain, checked = serve(sure_model), serve(sure_model, decisions=STORE, spot_check=0.5)
    for seed in [*range(24), *range(6)]:
        assert tone(checked, seed) == tone(plain, seed)
    (week,) = page.fetch("overview")["weeks"]
    assert 1 < week["waiting"] == page.settled()["undecided"] < 23
    assert "needs --decisions" in run("serve", "--spot-check", "5%", code=2).stderr


@pytest.mark.parametrize(
    "place", ["sqlite", pytest.param("postgresql", marks=pytest.mark.system)], indirect=True
)
def test_a_broken_limit_stops_one_side_on_every_replica_until_a_new_model(
    serve, sure_model, place, page, caplog
):
    def statuses():
        return {x["figure"]: (x["limit"], x["status"]) for x in page.fetch("overview")["limits"]}

    first = serve(sure_model, decisions=place, spot_check=1)
    second = serve(sure_model, decisions=place)
    assert not any(tone(first, seed)["needs_review"] for seed in range(8))
    assert wait_for(statuses)["missed"] == (0.1, "too few checks to tell")
    for meme in waiting(page).values():
        page.label(meme, "rude")
    stopped = 'memehub_automation_stopped{side="clearing",task="tone"} 1'
    wait_for(lambda: all(stopped in x.get("metrics").text for x in (first, second)))
    (message,) = page.settled()["alerts"]
    assert "--max-missed 10%" in message and statuses()["missed"] == (0.1, "broken")
    wait_for(lambda: message in caplog.text)
    for client in (first, second, serve(sure_model, decisions=place)):
        assert tone(client, 20)["review_reasons"] == ["spot checks show a broken limit"]
        assert not tone(client, 21, "rude")["needs_review"]
    assert (tone(first, 0)["label"], tone(first, 0)["needs_review"]) == ("rude", False)
    assert not tone(serve(sure_model, decisions=place, max_missed=0.2), 22)["needs_review"]
    wait_for(lambda: page.call("state")["alerts"] == [])


def test_a_limit_holds_once_enough_checks_say_so(serve, sure_model, page):
    client = serve(sure_model, decisions=STORE, spot_check=1, max_error=0.3)
    for seed in range(10):
        assert not tone(client, seed)["needs_review"]
        client.decide(copy(seed), "kind", text=CAPTIONS["kind"], post_id=f"{seed}/0")
    limits = {x["figure"]: x["status"] for x in wait_for(lambda: page.fetch("overview")["limits"])}
    assert (limits["overturned"], limits["accused"]) == ("holds", "too few checks to tell")


def test_the_overview_is_the_same_on_the_page_in_the_csv_and_in_the_metrics(
    serve, sure_model, page
):
    client = serve(sure_model, decisions=STORE, spot_check=1)
    for seed in range(8):
        assert not tone(client, seed, "kind" if seed < 5 else "rude")["needs_review"]
    memes = waiting(page)
    for seed in range(8):  # 0 was missed, 5 caught and 6 accused
        page.label(memes[seed], "rude" if seed in (0, 5, 7) else "kind")
    page.call("undo")
    tone(client, 1)
    page.call("erase", of=memes[0]["case"])
    client.decide(copy(30), "kind", text=CAPTIONS["rude"])
    metrics = client.get("metrics").text
    (week,) = wait_for(
        lambda: [x for x in page.fetch("overview")["weeks"] if x["memes"] == 9 and x["appealed"]]
    )
    assert (week["reposts"], week["checked"], week["waiting"]) == (1, 7, 1)
    shares = [week[name] for name in ("alone", "missed", "accused", "overturned")]
    assert [(x["count"], x["total"]) for x in shares] == [(8, 9), (1, 2), (1, 5), (2, 7)]
    assert week["missed"]["low"] < 0.1 and week["missed"]["high"] > 0.9
    (row,) = page.table("overview.csv")
    assert (row["missed"], row["accused_high"]) == ("0.5", str(week["accused"]["high"]))
    assert f'{{bound="value",figure="missed",task="tone",week="{week["week"]}"}} 0.5' in metrics


def test_a_flood_is_one_check(serve, sure_model, page):
    client = serve(sure_model, decisions=STORE, spot_check=1)
    for variant in range(6):
        tone(client, 1, variant=variant)
    page.label(page.next(), "rude")
    (week,) = page.settled() and page.fetch("overview")["weeks"]
    assert (week["missed"]["count"], week["checked"], week["waiting"]) == (1, 1, 0)


def stream(*parts):
    """Each part is an outcome, whether it was harmful, and how often that came in a row."""
    rows = [(outcome, harmful) for outcome, harmful, count in parts for _ in range(count)]
    return [
        Check(
            number, outcome, harmful, None if harmful is None else harmful != (outcome == "accused")
        )
        for number, (outcome, harmful) in enumerate(rows, 1)
    ]


def sides(checks):
    return {breach.side for breach in breaches(checks, TASK, ErrorLimits())}


def test_a_long_good_stretch_hides_no_change():
    good = [("cleared", False, 90), ("doubted", True, 10)] * 150
    assert sides(stream(*good)) == set()
    assert sides(stream(*good, ("cleared", True, 10))) == {"clearing"}
    assert sides(stream(*good, ("accused", False, 6))) == {"accusing"}


def test_missed_harm_is_a_share_of_the_harmful_memes_and_not_of_the_cleared():
    rare_but_all_missed = [("cleared", False, 99), ("cleared", True, 1)] * 10
    assert sides(stream(*rare_but_all_missed)) == {"clearing"}
    for verdict in (True, None):
        mostly_doubted = [("cleared", False, 99), ("cleared", True, 1), ("doubted", verdict, 19)]
        assert sides(stream(*mostly_doubted * 50)) == set()


def test_a_model_at_its_limits_is_rarely_stopped():
    kinds = [(outcome, harmful) for harmful in (True, False) for outcome in list(Outcome)[:3]]
    shares = np.r_[0.1 * np.array([0.1, 0.85, 0.05]), 0.9 * np.array([0.6, 0.01, 0.39])]
    draws = np.random.default_rng(0).choice(6, (200, 1000), p=shares)
    stopped = [bool(sides(stream(*((*kinds[x], 1) for x in draw)))) for draw in draws]
    assert np.mean(stopped) <= 0.05


@given(st.lists(st.tuples(st.sampled_from(list(Outcome)[:3]), st.booleans(), st.booleans())))
def test_leaving_checks_undecided_never_causes_a_stop(rows):
    whole = stream(*((outcome, harmful, 2) for outcome, harmful, _ in rows))
    part = stream(*((outcome, harmful if seen else None, 2) for outcome, harmful, seen in rows))
    assert sides(part) <= sides(whole)
