import random

import pytest
import sqlalchemy as sa

import memehub
from memehub_moderation.store import view
from memehub_moderation.store.errors import ConflictError
from memehub_moderation.store.records import Arrival, Author, Change, Copy, Post, SpotCheck, Undone
from memehub_moderation.store.store import Store
from store_helpers import ANN, BOB, TONE, arrival, change, key, meme, post, repost, story


def test_the_feed_tells_each_decision_change_undo_and_erasure_with_its_posts(store):
    store.arrive([arrival(1)])
    store.decide([change(1, "rude")], ANN, note="a threat")
    store.arrive([repost(2, of=1)])
    store.decide([change(1, "kind", seen="rude")], BOB)
    store.undo(BOB)
    both = ["post 1", "post 2"]
    assert story(store) == [
        ("decision", "rude", ["post 1"]),
        ("repost", "rude", ["post 2"]),
        ("change", "kind", both),
        ("undo", "rude", both),
    ]
    first, second, third, _ = store.feed()
    assert (second.reviewer, second.note, second.repost_of) == ("ann", "a threat", key(1))
    assert (third.previous, [x.repost for x in third.posts]) == ("rude", [False, True])
    assert store.feed(first.number, limit=1) == [second]
    store.erase(key(1), ANN)
    assert story(store, 4) == [("erasure", None, both)] and store.feed(5) == []
    with pytest.raises(memehub.UsageError, match="cursor"):
        store.feed(6)


def test_a_waiting_meme_that_is_settled_later_reaches_the_feed_once(store):
    store.arrive([arrival(1), arrival(2)])
    store.decide([change(1, "rude")], ANN)
    for _ in range(2):
        store.arrive([Arrival(key(2), repost_of=key(1))])
    assert story(store, 1) == [("repost", "rude", ["post 2"])]


def test_an_appeal_holds_for_that_file_until_it_is_undone(store):
    store.decide([change(1, "rude")], ANN)
    store.arrive([repost(2, of=1), repost(3, of=1)])
    store.decide([change(2, "kind")], BOB)
    store.decide([change(1, "rude", seen="rude")], ANN)
    store.undo(BOB)
    assert story(store, 3) == [
        ("change", "kind", ["post 2"]),
        ("change", "rude", ["post 1", "post 3"]),
        ("undo", "rude", ["post 2"]),
    ]


def test_a_request_that_is_sent_again_is_one_decision(store):
    send = lambda note: store.decide([change(1, "rude")], Author("x"), force=True, note=note)  # noqa: E731
    assert [send(""), send(""), send("a new reason")] == [[1], [1], [2]]


def test_an_action_is_all_or_nothing(store):
    store.decide([change(2, "kind")], BOB)
    with pytest.raises(ConflictError, match="bob labelled this meme 'kind'"):
        store.decide([change(1, "rude"), change(2, "rude")], ANN)
    assert store.record(key(1)) is None and len(store.feed()) == 1


def test_a_flood_is_what_one_key_press_labelled_and_nobody_changed(store):
    store.decide([change(n, "rude") for n in range(3)], ANN)
    store.decide([change(1, "kind", seen="rude")], BOB)
    assert store.flood(key(0), "tone") == [key(0), key(2)]
    assert store.flood(key(1), "tone") == [key(1)]


def test_undo_takes_back_the_last_thing_that_the_tab_did(store):
    store.decide([change(1, "rude")], ANN)
    store.decide([Change(key(2), None, None)], ANN)
    store.correct(key(3), "first", None, ANN)
    store.correct(key(3), "second", "first", ANN)
    store.decide([change(4, "kind")], BOB)
    with pytest.raises(ConflictError, match="ann corrected"):
        store.correct(key(3), "third", "first", BOB)
    assert store.undo(ANN).kind == "text" and store.record(key(3)).text == "first"
    assert store.undo(ANN).kind == "text" and store.record(key(3)).text is None
    assert store.undo(ANN).kind == "skip" and store.record(key(2)).skipped is None
    assert store.undo(ANN) == Undone("label", [key(1)], "tone", "rude")
    with pytest.raises(memehub.UsageError, match="nothing to undo"):
        store.undo(ANN)
    assert store.record(key(4)).labels == {"tone": "kind"}


@pytest.mark.parametrize("eraser", [ANN, BOB])
def test_undo_does_not_reach_past_an_erasure(store, eraser):
    store.decide([change(1, "rude")], ANN)
    store.decide([change(2, "rude")], ANN)
    store.erase(key(2), eraser)
    for _ in range(2):
        with pytest.raises(memehub.UsageError, match="erased, which cannot be undone"):
            store.undo(ANN)
    assert store.record(key(1)).labels == {"tone": "rude"}


def test_replicas_share_one_limit_and_drop_the_least_harmful(store, place):
    replicas, limit = [store, Store(place)], 40_000
    store.arrive([arrival(100, harm=0.0, spot_check=SpotCheck(0.02)), arrival(101, harm=0.0)])
    store.decide([change(101, "kind")], ANN)
    harms = random.Random(0).sample(range(1, 31), 30)
    dropped = sum(replicas[n % 2].arrive([arrival(n, harm=n / 30)], limit) for n in harms)
    left = store.records(map(key, range(1, 31)))
    assert 0 < len(left) == 30 - dropped and list(left) == [key(n) for n in range(dropped + 1, 31)]
    assert limit / 2 < sum(len(record.kept.meme.read()) for record in left.values()) < limit
    assert len(store.records([key(100), key(101)])) == 2


def test_spot_checks_that_nobody_decides_leave_room_for_harmful_memes(store):
    checks = [arrival(n, harm=0.0, spot_check=SpotCheck(0.02)) for n in range(20)]
    store.arrive(checks, limit=40_000)
    store.arrive([arrival(n, harm=0.9) for n in range(100, 120)], limit=40_000)
    left, harmful = store.records(map(key, range(20))), store.records(map(key, range(100, 120)))
    assert list(left) == [key(n) for n in range(20 - len(left), 20)]  # the newest
    assert len(left) >= 2 and len(harmful) >= 2


def test_an_erased_meme_returns_by_a_post_and_never_by_its_file(store):
    store.decide([change(n, "rude") for n in (1, 2, 3)], ANN)
    store.erase([key(1), key(2)])
    left_in_folder = Arrival(key(1), Post("1", path="memes/1.png"), repost_of=key(3))
    store.arrive([left_in_folder, Arrival(key(1), repost_of=key(3))])
    assert store.record(key(1)).erased
    store.arrive([arrival(1), repost(2, of=3)])
    assert store.record(key(1)).waiting and not store.record(key(1)).entries
    assert story(store, 5) == [("repost", "rude", ["post 2"])]
    store.arrive([arrival(4)], limit=0)
    assert store.record(key(1)).erased and store.record(key(4)) is None


def test_a_lease_holds_across_processes_until_it_is_replaced_or_runs_out(store, place):
    other = Store(place)
    assert store.lease("one", ["a", "b"]) == {"a", "b"}
    assert other.lease("two", ["b", "c"]) == {"c"} and other.leased("two") == {"a", "b"}
    store.lease("one", ["a"], seconds=0)
    assert other.lease("two", ["a", "b"]) == {"a", "b"} and store.leases_of("one") == set()


def test_only_fair_draws_are_representative(store):
    store.arrive([arrival(1, spot_check=SpotCheck(0.02)), arrival(2), arrival(3)])
    store.spot_check(key(3), SpotCheck(0.1, fair=False))
    store.arrive([arrival(n, unfiltered=True) for n in (4, 5)])
    store.decide([change(n, "kind") for n in (1, 2, 3, 4, 6)], ANN)
    assert store.representative() == {key(1)}
    store.decide([change(5, "kind")], ANN)
    store.mark_whole([key(6)])
    assert store.representative() == {key(n) for n in (1, 4, 5, 6)}
    store.arrive([arrival(7, unfiltered=True)], limit=0)
    assert store.representative() == {key(1), key(6)}
    assert store.record(key(1)).spot_check.chance == 0.02


def test_any_text_is_kept_as_text(store):
    text = "'); DROP TABLE x; -- %s :name %_ नमस्ते 你好 \0 \udc80" + "long" * 3000
    stored = text.replace("\0", "\ufffd").replace("\udc80", "\ufffd")
    copy = Copy.of(meme(1, id=text, context=text), text)
    for _ in range(2):
        changes = [Change(key(1), "tone", "rude", None, copy, [Post(text, text, text)])]
        store.decide(changes, Author(text), force=True, note=text)
    (event,) = store.feed()
    assert {event.note, event.reviewer, event.name, event.posts[0].url} == {stored}
    assert store.find_posts("%_ नमस्ते") == {key(1)} and not store.find_posts("%%")


def test_a_policy_cannot_drop_a_label_in_force(store):
    fewer = [memehub.Task("tone", ("kind", "odd"))]
    store.decide([change(1, "rude")], ANN)
    with pytest.raises(memehub.UsageError, match="'rude' for 'tone'"):
        store.set_tasks(fewer)
    store.decide([change(1, "kind", seen="rude")], ANN)
    store.set_tasks(fewer)
    assert store.tasks() == fewer


def test_known_memes_are_followed_by_their_changes(store, place):
    store.decide([change(1, "rude")], ANN)
    source = memehub.open_known(place, [TONE])
    assert [(x.id, x.lettering) for x in source.changes().values()] == [("1.png", "words 1")]
    store.arrive([arrival(2, conflict=[key(1)]), repost(3, of=1)])
    assert source.changes() == {}
    store.decide([change(2, "kind")], BOB)
    store.undo(ANN)
    found = source.changes()
    assert found.keys() == {key(1), key(2)} and not found[key(1)] and found[key(2)].ends_conflict


def test_views_and_the_feed_agree_with_the_store_after_any_history(store, monkeypatch):
    monkeypatch.setattr(view, "_CHANGES_KEPT", 20)
    rng, views = random.Random(1), [store.follow(), store.follow()]
    for step in range(200):
        n, other, author = rng.randrange(25), rng.randrange(25), rng.choice([ANN, BOB])
        try:
            match rng.randrange(12):
                case 0 | 1 | 2:
                    store.decide([change(n, rng.choice(TONE.labels))], author, force=True)
                case 3 | 4 | 5:
                    store.arrive([arrival(n, harm=rng.random())], limit=20_000)
                case 6 | 7 if store.record(key(other)) and store.record(key(other)).labels:
                    store.arrive([repost(n, of=other)])
                case 8 | 9:
                    store.undo(author)
                case 10:
                    store.correct(key(n), str(step), None, author)
                case 11:
                    store.erase(key(n), author)
        except memehub.UsageError:
            pass
        for follower, every in zip(views, (3, 190), strict=True):
            if step % every == 0:
                follower.refresh()
    records = store.records(map(key, range(25)))
    plain = lambda found: {d: (x.entries, x.erased, bool(x.kept)) for d, x in found.items()}  # noqa: E731
    for follower in views:
        follower.refresh()
        assert plain(follower.records) == plain(records)
    told = {x.post_id: event.labels for event in store.feed(0, 10_000) for x in event.posts}
    for n in range(25):
        if record := records.get(key(n)):
            original = records.get(record.repost_of)
            assert told.get(post(n).post_id, {}) == (record.labels or (original or record).labels)


def test_no_daily_call_reads_a_whole_table(tmp_path):
    """Or its cost would grow with the number of decisions."""
    store, plans = Store(tmp_path / "x.sqlite"), set()
    store.decide([change(0, "rude")], ANN)
    (follower := store.follow()).refresh()

    def explain(db, cursor, statement, values, context, many):
        if not many and statement.startswith(("SELECT", "UPDATE", "DELETE")):
            rows = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", values)
            plans.update(row[-1] for row in rows)

    sa.event.listen(sa.Engine, "before_cursor_execute", explain)
    try:
        store.arrive([arrival(1), repost(2, of=0), arrival(3, harm=0.1)], limit=6000)
        store.decide([change(1, "rude")], ANN)
        store.decide([change(1, "rude")], ANN, force=True)
        store.flood(key(1), "tone"), store.copies(key(1)), store.undo(ANN), store.feed(1)
        store.erase(key(0))
        follower.refresh()
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", explain)
    scans = {plan for plan in plans if plan.startswith("SCAN") or "AUTOMATIC" in plan}
    assert scans == {"SCAN memehub_waiting USING INDEX memehub_waiting_in_order"}  # for one row
