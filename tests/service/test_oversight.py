import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from helpers import CAPTIONS, picture, run, wait_for
from memehub.registry.specs import ErrorLimits
from memehub_moderation.store.checks import Check, Outcome, breaches
from memehub_moderation.store.oversight import Oversight
from memehub_moderation.store.records import Arrival, Author, Change
from memehub_moderation.store.store import Store

TASK = memehub.Task("tone", ("kind", "rude"), benign="kind")


@pytest.fixture
def store(request):
    if getattr(request, "param", "sqlite") == "sqlite":
        yield Store(Path("decisions.sqlite"))
    else:
        from postgres_server import Postgres

        with Postgres() as server:
            yield Store(server.new_database())


def tone(client, seed, kind="kind"):
    files = {"files": ("a.png", picture(seed % 3, seed))}
    answer = client.post("v1/classify", files=files, data={"text": CAPTIONS[kind]})
    return answer.raise_for_status().json()[0]["tasks"]["tone"]


def decide(store, digests, label):
    store.decide([Change(digest, "tone", label) for digest in digests], Author("Ann", "tab"))


def test_spot_checks_go_to_the_page_and_change_no_answer(serve, sure_model, store):
    plain, checked = serve(sure_model), serve(sure_model, store=store, spot_check=0.5)
    for seed in [*range(24), *range(6)]:
        assert tone(checked, seed) == tone(plain, seed)
    chances = Oversight(store).chances()
    assert 1 < len(chances) < 23 and set(chances.values()) == {0.5}
    assert all(x.waiting and x.spot_check.chance == 0.5 for x in store.records(chances).values())
    assert "needs --decisions" in run("serve", "--spot-check", "5%", code=2).stderr


@pytest.mark.parametrize(
    "store", ["sqlite", pytest.param("postgresql", marks=pytest.mark.system)], indirect=True
)
def test_a_broken_limit_stops_one_side_on_every_replica_until_a_new_model(
    serve, sure_model, store, caplog
):
    first = serve(sure_model, store=store, spot_check=1)
    second, oversight = serve(sure_model, store=Store(store.name)), Oversight(store)
    assert not any(tone(first, seed)["needs_review"] for seed in range(8))
    decide(store, oversight.chances(), "rude")
    stopped = 'memehub_automation_stopped{side="clearing",task="tone"} 1'
    wait_for(lambda: all(stopped in x.get("metrics").text for x in (first, second)))
    (stop,) = oversight.stops()
    assert "--max-missed 10%" in stop.message
    wait_for(lambda: stop.message in caplog.text)
    for client in (first, second, serve(sure_model, store=store)):
        assert tone(client, 20)["review_reasons"] == ["spot checks show a broken limit"]
        assert not tone(client, 21, "rude")["needs_review"]
    assert not tone(first, 0)["needs_review"]  # a person's decision still holds
    assert not tone(serve(sure_model, store=store, max_missed=0.2), 22)["needs_review"]
    wait_for(lambda: oversight.stops() == [])


def test_the_overview_is_the_same_in_the_store_the_csv_and_the_metrics(serve, sure_model, store):
    client, oversight = serve(sure_model, store=store, spot_check=1), Oversight(store)
    for seed in range(8):
        assert not tone(client, seed, "kind" if seed < 5 else "rude")["needs_review"]
    missed, *cleared, caught, accused, undone = oversight.chances()
    decide(store, [missed, caught], "rude")
    decide(store, [*cleared, accused], "kind")
    decide(store, [undone], "rude")
    store.undo(Author("Ann", "tab"))
    tone(client, 1)
    store.erase(missed)
    appeal = {"text": CAPTIONS["rude"], "label": "kind"}
    client.post("v1/decisions", files={"files": picture(0, 30)}, data=appeal).raise_for_status()
    metrics = client.get("metrics").text
    (week,) = wait_for(lambda: [x for x in oversight.weeks() if x.memes == 9 and x.appealed])
    assert (week.reposts, week.checked, week.waiting) == (1, 7, 1)
    shares = week.alone, week.missed, week.accused, week.overturned
    assert [(x.count, x.total) for x in shares] == [(8, 9), (1, 2), (1, 5), (2, 7)]
    assert week.missed.low < 0.1 and week.missed.high > 0.9
    (row,) = csv.DictReader(io.StringIO(oversight.csv()))
    assert (row["missed"], row["accused_high"]) == ("0.5", str(week.accused.high))
    assert f'{{bound="value",figure="missed",task="tone",week="{week.week}"}} 0.5' in metrics


def test_a_flood_is_one_check(serve, sure_model, store):
    client, oversight = serve(sure_model, store=store, spot_check=1), Oversight(store)
    for seed in range(8):
        tone(client, seed)
    original, *copies = oversight.chances()
    decide(store, [original], "rude")
    store.arrive([Arrival(digest, repost_of=original) for digest in copies])
    (week,) = oversight.weeks()
    assert (week.missed.count, week.checked, week.waiting) == (1, 1, 0)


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
