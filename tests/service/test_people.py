import threading
from pathlib import Path

import httpx
import pytest
from PIL import Image

from helpers import ROOT, encoded, picture, wait_for
from memehub_moderation.service import pulse
from memehub_moderation.store.records import Author, Change
from memehub_moderation.store.store import Store
from review_page import reviewing

DECISIONS = Path("decisions.sqlite")


def send(client, data, path="classify", name="a.png", **fields):
    answer = client.post(f"v1/{path}", files={"files": (name, data)}, data=fields)
    return answer.raise_for_status().json()


def feed(client, after=""):
    """To its end, in small pages."""
    events = []
    while (page := client.get("v1/decisions", params={"after": after, "limit": 2}).json())[
        "decisions"
    ]:
        events, after = events + page["decisions"], page["next"]
    return events, page["next"]


def kept(store):
    (view := store.follow()).refresh()
    return [record for record in view.records.values() if record.kept]


@pytest.mark.slow
def test_a_meme_goes_to_the_review_page_and_its_repost_is_decided_until_an_appeal(serve, model):
    original = Image.open(ROOT / "examples/memes/02.png").convert("RGB")
    client = serve(model, store=Store(DECISIONS), reader="rapidocr", tasks=["tone"])
    assert send(client, encoded(original), post_id="1")[0]["tasks"]["tone"]["needs_review"]
    with reviewing(decisions=DECISIONS, reader="rapidocr") as page:
        meme = wait_for(lambda: page.call("state")["meme"])
        assert "NOBODY LIKES YOU" in meme["text"]
        page.label(meme, "rude")
    repost = encoded(original.resize((400, 300)), "JPEG", quality=60)
    (row,) = send(client, repost, post_id="2")
    assert row["match"] == {"id": "a", "labels": {"tone": "rude"}}
    assert (row["tasks"]["tone"]["label"], row["tasks"]["tone"]["needs_review"]) == ("rude", False)
    send(client, repost, "decisions", label="kind", post_id="2")
    for data, label in ((repost, "kind"), (encoded(original), "rude")):
        tone = send(client, data, post_id="2" if data is repost else "1")[0]["tasks"]["tone"]
        assert (tone["label"], tone["needs_review"]) == (label, False)
    told = [(x["kind"], x["label"], x["posts"][0]["post_id"]) for x in feed(client)[0]]
    assert told == [("decision", "rude", "1"), ("repost", "rude", "2"), ("change", "kind", "2")]


def test_a_platforms_correction_applies_at_once(serve, sure_model):
    client, meme = serve(sure_model, store=Store(DECISIONS)), picture(0, 1)
    for label in ("rude", "tone=kind"):
        recorded = send(client, meme, "decisions", label=label, reviewer="appeals")
        (row,) = send(client, meme)
        assert recorded["labels"] == {"tone": row["tasks"]["tone"]["label"]}
        assert row["match"] == {"id": "a", "labels": recorded["labels"]}
    with pytest.raises(httpx.HTTPStatusError, match="400"):
        send(client, meme, "decisions", label="odd")


def test_the_feed_gives_each_decision_change_undo_and_erasure_with_its_posts(serve, sure_model):
    client, meme = serve(sure_model, store=(store := Store(DECISIONS))), picture(0, 1)
    post = {"post_id": "=1", "url": "https://site.example/1"}
    for _ in range(2):  # as a client does that lost the answer
        recorded = send(
            client, meme, "decisions", label="rude", reviewer="Ann", note="a jab", **post
        )
    (first,), cursor = feed(client)
    assert first["posts"] == [{"name": "a", **post, "repost": False}]
    assert (first["reviewer"], first["note"], first["harmful"]) == ("Ann", "a jab", ["rude"])
    send(client, meme, post_id="2")
    store.decide([Change(recorded["memes"][0], "tone", "kind", "rude")], Author("Bo", "tab"))
    store.undo(Author("Bo", "tab"))
    store.erase(recorded["memes"])
    events, end = feed(client, cursor)
    assert [(x["kind"], x["harmful"], [p["post_id"] for p in x["posts"]]) for x in events] == [
        ("repost", ["rude"], ["2"]),
        ("change", [], ["=1", "2"]),
        ("undo", ["rude"], ["=1", "2"]),
        ("erasure", [], ["=1", "2"]),
    ]
    assert feed(client, end) == ([], end)
    for cursor in ("x", "-1", "9" * 30, int(end) + 1):
        assert client.get("v1/decisions", params={"after": cursor}).status_code == 400


def test_explanations_give_a_persons_rule_and_note_but_no_other_post(serve, model):
    client = serve(model, store=Store(DECISIONS), tasks=["tone"], benign=["kind"])
    (row,) = send(client, picture(0, 3), text="go away you fool", explain="true")
    assert row["tasks"]["tone"]["explanation"]["precedents"] == []
    send(client, picture(0, 1), "decisions", label="rude", note="It mocks Al.")
    (row,) = send(client, picture(0, 1), explain="true")
    why = row["tasks"]["tone"]["explanation"]
    assert 'moderator decided that this meme breaks our rule "rude"' in why["message"]
    assert why["note"] == "It mocks Al." and why["precedents"] == []
    assert "mocks" not in str(send(client, picture(0, 1)))


def test_an_erased_meme_that_is_posted_again_is_reviewed_again(serve, model):
    client, meme = serve(model, store=(store := Store(DECISIONS))), picture(0, 1)
    send(client, meme, post_id="1")
    with reviewing(decisions=DECISIONS, model=model, reader="silent") as page:
        page.call("erase", of=wait_for(lambda: page.call("state")["meme"])["digest"])
        assert not page.settled()["meme"]
        assert send(client, meme, name="b.png", post_id="2")[0]["tasks"]["tone"]["needs_review"]
        again = wait_for(lambda: page.call("state")["meme"])
        assert again["id"] == "b"
        page.label(again, "rude")
    told = [(x.kind, [post.post_id for post in x.posts]) for x in store.feed()]
    assert told[-1] == ("decision", ["2"]) and told[0][0] == "erasure"


def test_the_least_harmful_memes_make_room_and_decided_ones_stay(serve, model):
    store = Store(DECISIONS)
    replicas = [serve(model, store=store, keep=20_000, benign=["kind"]) for _ in range(2)]
    send(replicas[0], picture(0, 0), "decisions", label="kind")
    send(replicas[0], picture(1, 1), caption="go away you fool")
    for n in range(2, 12):
        send(replicas[n % 2], picture(n % 3, n), caption=f"have a lovely day {n}")
    captions = [record.kept.meme.context for record in kept(store)]
    assert {"", "go away you fool"} <= set(captions) and len(captions) < 6


def test_while_the_store_is_away_nothing_is_confirmed_and_then_it_recovers(serve, model):
    client = serve(model, store=(store := Store(Path("disk", DECISIONS))))
    Path("disk").rename("unplugged")
    store.close()
    wait_for(lambda: client.get("ready").status_code == 503)
    files = {"files": ("a.png", picture(0, 1))}
    for answer in (
        client.post("v1/decisions", files=files, data={"label": "rude"}),
        client.post("v1/classify", files=files),
        client.get("v1/decisions"),
    ):
        assert answer.status_code == 503 and answer.headers["Retry-After"]
        assert "cannot be used" in answer.json()["error"]["message"]
    assert client.get("health").is_success
    wait_for(lambda: "memehub_store_available 0" in client.get("metrics").text)
    Path("unplugged").rename("disk")
    send(client, picture(0, 1), "decisions", label="rude")
    assert len(feed(client)[0]) == 1
    wait_for(lambda: client.get("ready").is_success)


def test_a_store_that_hangs_gets_a_refusal_too(serve, sure_model, monkeypatch):
    client, thawed = serve(sure_model, store=(store := Store(DECISIONS))), threading.Event()
    monkeypatch.setattr(pulse, "_SECONDS_TO_ANSWER", 0.1)
    monkeypatch.setattr(store, "ping", lambda: thawed.wait(60))
    wait_for(lambda: client.get("ready").status_code == 503)
    answer = client.post("v1/classify", files={"files": picture(0, 1)})
    assert answer.status_code == 503 and "does not answer" in answer.text
    thawed.set()
    wait_for(lambda: client.get("ready").is_success)


def test_one_picture_with_other_words_is_another_meme(serve, sure_model):
    client, meme = serve(sure_model, store=Store(DECISIONS)), picture(0, 1)
    texts = {"we welcome you here": "kind", "we do not welcome you here": "rude"}
    for text, label in texts.items():
        other = send(client, meme, text=text)[0]
        assert other["tasks"]["tone"]["needs_review"] or "match" not in other
        send(client, meme, "decisions", text=text, label=label)
    for text, label in texts.items():
        tone = send(client, meme, text=text)[0]["tasks"]["tone"]
        assert tone["label"] == label or tone["needs_review"]
