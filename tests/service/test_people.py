"""A person's decision settles reposts, while the model goes on deciding everything else alone."""

import pytest
from PIL import Image

from helpers import CAPTIONS, ROOT, encoded, picture
from store_helpers import STORE, copy, reviewing


def answer(client, data, **fields):
    (row,) = client.send_file(data, **fields)
    return row["tasks"]["tone"]["label"], row["tasks"]["tone"]["needs_review"], "match" in row


@pytest.mark.slow
def test_a_meme_goes_to_the_review_page_and_its_repost_is_decided_until_an_appeal(serve, model):
    original = Image.open(ROOT / "examples/memes/02.png").convert("RGB")
    client = serve(model, decisions=STORE, reader="rapidocr", tasks=["tone"])
    assert client.settled_label(encoded(original), post_id="1") is None
    with reviewing(reader="rapidocr") as page:
        assert "NOBODY LIKES YOU" in (meme := page.next())["text"]
        page.label(meme, "rude")
    repost = encoded(original.resize((400, 300)), "JPEG", quality=60)
    (row,) = client.send_file(repost, post_id="2")
    assert row["match"] == {"id": "a", "labels": {"tone": "rude"}} and row["post_id"] == "2"
    assert (row["tasks"]["tone"]["label"], row["tasks"]["tone"]["needs_review"]) == ("rude", False)
    client.decide(repost, "kind", post_id="2")
    assert client.settled_label(repost, post_id="2") == "kind"
    assert client.settled_label(encoded(original), post_id="1") == "rude"
    told = [("decision", "rude", ["1"]), ("repost", "rude", ["2"]), ("change", "kind", ["2"])]
    assert client.story() == told


def test_a_platforms_decision_overrules_the_model_for_that_meme_alone(serve, sure_model):
    client, kind = serve(sure_model, decisions=STORE), {"text": CAPTIONS["kind"]}
    assert answer(client, copy(1), **kind) == ("kind", False, False)
    assert client.decide(copy(1), "tone=rude", **kind)["labels"] == {"tone": "rude"}
    assert answer(client, copy(1, 1), **kind) == ("rude", False, True)
    assert answer(client, copy(2), **kind) == ("kind", False, False)
    refused = client.post("v1/decisions", files={"files": copy(1)}, data={"label": "odd"})
    assert refused.status_code == 400


def test_a_dispute_holds_new_posts_back_from_the_model_too(serve, sure_model):
    client, kind = serve(sure_model, decisions=STORE), {"text": CAPTIONS["kind"]}
    client.decide(copy(1), "rude", post_id="1", **kind)
    client.decide(copy(1), "kind", post_id="2", **kind)
    for variant in (0, 1):
        assert client.settled_label(copy(1, variant), post_id=f"new {variant}", **kind) is None


def test_one_picture_with_other_words_is_another_meme(serve, sure_model):
    client = serve(sure_model, decisions=STORE)
    texts = {"we welcome you here": "kind", "we do not welcome you here": "rude"}
    for text, label in texts.items():
        _, needs_review, matched = answer(client, copy(1), text=text)
        assert needs_review or not matched
        client.decide(copy(1), label, text=text)
    for text, label in texts.items():
        assert answer(client, copy(1), text=text) == (label, False, True)


def test_the_feed_says_who_decided_and_why_and_refuses_other_cursors(serve, sure_model):
    client, post = serve(sure_model, decisions=STORE), {"post_id": "=1", "url": "https://a.example"}
    for _ in range(2):  # as a client does that lost the answer
        recorded = client.decide(copy(1), "rude", reviewer="Ann", note="a jab", **post)
    client.send_file(copy(1, 1), post_id="2")
    first, second = client.feed(limit=1)
    assert first["posts"] == [{"name": "a", **post, "repost": False}]
    assert [first["meme"]] == [second["repost_of"]] == recorded["memes"]
    for event in (first, second):
        assert (event["reviewer"], event["note"], event["harmful"]) == ("Ann", "a jab", ["rude"])
    assert client.get("v1/decisions?after=2").json() == {"decisions": [], "next": "2"}
    for cursor in ("x", "-1", "9" * 30, 3):
        assert client.get("v1/decisions", params={"after": cursor}).status_code == 400


def test_explanations_give_a_persons_rule_and_note_but_no_other_post(serve, model):
    client = serve(model, decisions=STORE, tasks=["tone"], benign=["kind"])
    (row,) = client.send_file(picture(0, 3), text="go away you fool", explain="true")
    assert row["tasks"]["tone"]["explanation"]["precedents"] == []
    client.decide(picture(0, 1), "rude", note="It mocks Al.")
    (row,) = client.send_file(picture(0, 1), explain="true")
    why = row["tasks"]["tone"]["explanation"]
    assert 'moderator decided that this meme breaks our rule "rude"' in why["message"]
    assert why["note"] == "It mocks Al." and why["precedents"] == []
    assert "mocks" not in str(client.send_file(picture(0, 1)))
