"""Floods, appeals and the feed, through the service and the page."""

import pytest
import sqlalchemy as sa

import memehub
from helpers import picture, write_files
from store_helpers import NO_CASE, STORE, copy, reviewing, serving, wait_for

CONFLICT = "earlier decisions conflict"


@pytest.fixture
def flood(service):
    """Posts 1 and 2 have one file, and post 3 another of the same picture. All are rude."""
    service.decide(copy(1), "rude", post_id="1", reviewer="Ann", note="a jab")
    assert service.settled_label(copy(1), post_id="2") == "rude"
    assert service.settled_label(copy(1, 1), post_id="3") == "rude"


def labels(page):
    return {post: row["labels"].get("tone") for post, row in page.posts().items()}


@pytest.mark.parametrize(("post", "variant"), [("1", 0), ("2", 0), ("3", 1)])
def test_an_appeal_holds_for_its_post_and_sends_the_case_to_a_person_once(
    service, page, flood, post, variant
):
    cursor = service.feed()[-1]["cursor"]
    service.decide(copy(1, variant), "kind", post_id=post, reviewer="appeals")
    for new, variant in (("4", 0), ("5", 2)):
        (row,) = service.send_file(copy(1, variant), post_id=new)
        assert CONFLICT in row["tasks"]["tone"]["review_reasons"]
    settled = {"1": "rude", "2": "rude", "3": "rude", post: "kind"}
    assert labels(page) == settled | {"4": None, "5": None}
    assert {row["post_id"]: row["tone"] for row in page.table()} == settled
    assert service.story(cursor) == [("change", "kind", [post])]

    meme = page.next()
    ((appeal, entry),) = [(x["post"]["post_id"], x["entries"][0]) for x in meme["appeals"]]
    assert (appeal, entry["reviewer"], meme["labels"]) == (post, "appeals", {"tone": "rude"})
    assert page.label(meme, "rude")["undecided"] == 0
    assert service.story(cursor)[1:] == [("decision", "rude", ["4", "5"])]
    assert service.settled_label(copy(1, 3), post_id="6") == "rude" and not page.next()


def test_only_this_post_tells_the_feed_of_no_other_and_the_whole_case_of_the_rest(
    service, page, flood
):
    page.relabel(page.posts()["1"], "kind", only_post=True)
    page.relabel(page.posts()["2"], "kind", only_post=False)
    page.call("undo")
    assert service.story()[3:] == [
        ("change", "kind", ["1"]),
        ("change", "kind", ["2", "3"]),
        ("undo", "rude", ["2", "3"]),
    ]
    assert len({event["repost_of"] or event["meme"] for event in service.feed()}) == 1


def test_a_platform_with_no_page_can_end_a_dispute_or_change_the_case(service, flood):
    service.decide(copy(1), "kind", post_id="2")
    assert service.settled_label(copy(1), post_id="4") is None
    service.decide(copy(1), "rude", post_id="4")
    assert service.settled_label(copy(1), post_id="5") == "rude"
    service.decide(copy(1), "kind", post_id="1", whole_case="true")
    assert service.story()[-1] == ("change", "kind", ["1", "3", "4", "5"])


def test_a_platforms_decision_reaches_the_copies_that_wait(service):
    for variant in range(8):
        assert service.settled_label(copy(1, variant), post_id=str(variant)) is None
    service.send_file(copy(2), post_id="other")
    service.decide(copy(1), "rude", post_id="0")
    wait_for(lambda: len(service.story()) == 8)
    assert sorted(service.story()[1:]) == [("repost", "rude", [post]) for post in "1234567"]


def test_an_appeal_on_the_page_holds_at_the_service_for_a_captioned_repost(service, page):
    service.decide(copy(1), "rude", post_id="1", caption="so true")
    service.send_file(copy(1, 1), post_id="2", caption="So  true", author="Bo", time="2026-05-01")
    (row,) = page.history(text="TRUE", reposts=True)
    assert (row["caption"], row["post"]["author"], row["post"]["offences"]) == ("so true", "Bo", 1)
    assert page.get(f"api/picture/{row['case']}").is_success
    page.relabel(row, "kind", only_post=True)
    for caption in ("So  true", ""):
        assert service.settled_label(copy(1, 1), post_id="2", caption=caption) == "kind"
    assert service.feed()[-1]["posts"] == [
        {"name": "a", "post_id": "2", "url": "", "author": "Bo", "repost": False}
    ]


def test_a_post_is_its_id_and_file_and_each_decision_lists_it_once(service, page):
    service.send_file(copy(1), post_id="0", url="https://example.org/0")
    for number in range(12):
        service.decide(copy(1), "rude", post_id=str(number))
    service.decide(copy(2), "kind", post_id="0")
    assert [posts for _, _, posts in service.story()] == [[str(n)] for n in [*range(12), 0]]
    assert len(rows := page.table()) == 13 and rows[0]["url"] == "https://example.org/0"


def test_an_edited_caption_does_not_keep_the_posts_label(service, page):
    service.decide(copy(1), "kind", post_id="1", caption="my cat")
    assert service.settled_label(copy(1), post_id="1", caption="your face") is None
    assert service.story()[1:] == [("change", None, ["1"])] and not page.table()
    assert page.next()["caption"] == "your face"


def test_a_request_with_no_id_is_about_the_latest_post_of_its_meme(service):
    for label in ("rude", "kind"):
        service.decide(copy(1), label)
        assert service.settled_label(copy(1)) == label
    assert service.settled_label(copy(1), post_id="new") is None


def test_known_gives_an_appeal_to_its_post_alone(service, flood):
    service.decide(copy(1), "kind", post_id="2")
    memes = [memehub.Meme.from_bytes(copy(1)) for _ in range(2)]
    memes[0].post_id = "2"
    options = {"encoder": "toy", "reader": "silent", "known": [STORE]}
    rows = memehub.Classifier(memehub.zero_shot("tone.toml"), **options).classify(memes)
    appealed, other = (row.tasks["tone"] for row in rows)
    assert (appealed.label, appealed.needs_review) == ("kind", False)
    assert CONFLICT in other.review_reasons


def test_an_action_that_is_sent_again_counts_once(service, page):
    for number in (1, 2):
        service.send_file(copy(number), post_id=str(number))
    page.label(page.next(), "kind")
    meme = page.next()
    for action in ("lost", "lost", "pressed anew"):
        page.label(meme, "rude", action=action)
    for _ in range(2):
        page.call("undo", action="undo")
    assert [kind for kind, _, _ in service.story()] == ["decision", "decision", "undo"]
    assert sorted(map(str, labels(page).values())) == ["None", "kind"]


def test_an_action_is_all_or_nothing_and_never_overrides_what_was_not_seen(service, page):
    for number in (1, 2):
        service.send_file(copy(number), post_id=str(number))
    first, second = page.next("one"), page.next("two")
    page.label(second, "kind", tab="two", reviewer="Bob")
    seen = {first["case"]: {}, second["case"]: {}}
    refused = page.call("decide", 409, seen=seen, labels={"tone": "rude"})
    assert "Bob labelled this meme 'kind'" in refused["error"]["message"]
    assert len(service.feed()) == 1


def test_replicas_share_one_limit_and_decided_memes_stay(model):
    options = {"decisions": STORE, "keep": 30_000, "benign": ["kind"]}
    with serving(model, **options) as first, serving(model, **options) as second:
        first.decide(picture(0, 0), "kind")
        first.send_file(picture(1, 1), caption="go away you fool")
        for n in range(2, 12):
            (first, second)[n % 2].send_file(picture(n % 3, n), caption=f"have a lovely day {n}")
    with reviewing(model=model, reader="silent") as page:
        captions = [item.meme.context for item in page.session.items.values()]
    assert {"", "go away you fool"} <= set(captions) and 2 < len(captions) < 7


def test_any_text_is_kept_as_text(place, service, page):
    text = "'); DROP TABLE x; -- %s :name %_ नमस्ते 你好 \0 long"
    fields = dict.fromkeys(["post_id", "url", "author", "caption", "note", "reviewer"], text)
    for _ in range(2):
        service.decide(copy(1), "rude", **fields)
    (event,) = service.feed()
    told = {event["note"], event["reviewer"], event["posts"][0]["url"]}
    assert told == {text.replace("\0", "\ufffd")}
    assert len(page.history(text="%_ नमस्ते")) == 1 and not page.history(text="%%")


def test_a_label_in_force_must_stay_in_the_policy_or_be_renamed(place, service, flood):
    renamed = '[manner]\nbenign = "kind"\n[manner.labels]\nkind = "kind"\nabuse = "abuse"\n'
    write_files(".", {"renamed.toml": renamed.encode()})
    options = {"decisions": place, "policy": "renamed.toml"}
    with pytest.raises(memehub.UsageError, match="'rude' for 'tone'.*--map"), reviewing(**options):
        pass
    for _ in range(2):
        with reviewing(mapping={"Rude": "abuse", "tone": "manner"}, **options) as page:
            assert [row["rule"] for row in page.table("take-down.csv")] == ["abuse"] * 3
    new, old = service.feed(after=3)
    assert (new["labels"], new["harmful"]) == ({"manner": "abuse"}, ["abuse"])
    assert (old["task"], old["previous"], old["label"]) == ("tone", "rude", None)


def test_a_new_rule_reopens_only_the_memes_that_broke_none(service):
    service.decide(copy(1), "rude")
    service.decide(copy(2), "kind")
    with reviewing(policy="rules.toml") as page:
        assert page.settled(case=NO_CASE)["undecided"] == 1
        assert page.next()["labels"] == {"tone": "kind"}


def test_no_request_reads_a_whole_table(service, flood):
    """Or its cost would grow with the number of decisions."""
    plans = set()

    def explain(db, cursor, statement, values, context, many):
        if not many and statement.startswith(("SELECT", "UPDATE", "DELETE")):
            rows = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", values)
            plans.update(row[-1] for row in rows)

    sa.event.listen(sa.Engine, "before_cursor_execute", explain)
    try:
        service.send_file(copy(2), post_id="4")
        service.send_file(copy(1, 2))
        service.decide(copy(2), "kind", post_id="4")
        service.decide(copy(1), "kind", post_id="1")
        service.feed(1)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", explain)
    scans = {plan for plan in plans if plan.startswith("SCAN") or "AUTOMATIC" in plan}
    assert len(plans) > 10 and not {plan for plan in scans if "traffic_stops" not in plan}


def test_each_task_that_changes_has_an_event_and_a_repost_has_one():
    with serving("rules.toml", decisions=STORE) as service:
        service.decide(copy(1), ["kind", "spam"], post_id="1")
        service.send_file(copy(1, 1), post_id="2")
        service.decide(copy(1), ["rude", "fine"], post_id="1")
        events = service.feed()
    assert [(x["kind"], x["task"], x["previous"], x["label"], x["harmful"]) for x in events] == [
        ("decision", "spam", None, "spam", ["spam"]),
        ("decision", "tone", None, "kind", ["spam"]),
        ("repost", "spam", None, "spam", ["spam"]),
        ("change", "tone", "kind", "rude", ["rude"]),
        ("change", "spam", "spam", "fine", ["rude"]),
    ]


def test_a_repost_that_breaks_one_rule_waits_for_no_review_of_the_others():
    with serving("rules.toml", decisions=STORE) as service:
        service.decide(copy(1), "rude", post_id="1")
        service.decide(copy(2), "kind", post_id="2")
        (harmful,) = service.send_file(copy(1, 1), post_id="3", explain="true")
        (harmless,) = service.send_file(copy(2, 1), post_id="4")
    tone, spam = harmful["tasks"].values()
    assert tone["label"] == "rude" and not (tone["needs_review"] or spam["needs_review"])
    assert (spam["label"], spam["harm"], spam["unjudged"]) == (None, None, ["spam"])
    assert harmless["tasks"]["spam"]["needs_review"]
