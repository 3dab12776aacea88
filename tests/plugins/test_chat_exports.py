import json
import os
import socket
from pathlib import Path

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from chats import (
    CHAT,
    Said,
    discord_csv,
    discord_json,
    discord_link,
    discord_name,
    telegram,
    telegram_account,
)
from helpers import (
    QUICK,
    csv_bytes,
    picture,
    read_csv,
    rows,
    run,
    write_files,
    write_zip,
)
from memehub_chat_exports.source import ChatExports

RED, GREEN, BLUE = (picture(colour, colour) for colour in range(3))
DAY = [Said(1, "ann", "你好, 'look'", [RED]), Said(2, "bob", "lol"), Said(3, "bob", "", [GREEN])]
EXPORTS = [discord_json, discord_csv, telegram]


def posts(place):
    assert ChatExports.recognises(str(place))
    return [meme for meme, _ in ChatExports(str(place)).posts()]


def only(export, said, files=None):
    return posts(write_files("chat", export([said]) | (files or {})))


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("form", ["file", "file here", "folder", "folder above", "zip"])
def test_each_picture_is_a_post_in_every_form(export, form, model, monkeypatch):
    name, *_ = files = export(DAY)
    write_files("all/chat", files)
    write_zip("chat.zip", {f"chat/{name}": data for name, data in files.items()})
    places = {"file": f"all/chat/{name}", "file here": name, "folder": "all/chat"}
    places |= {"folder above": "all", "zip": "chat.zip"}
    if form == "file here":
        monkeypatch.chdir("all/chat")
    result = run("classify", places[form], "--model", model, "--reader", "silent")
    found = [(x["author"], x["text"], x["tasks"]["colour"]["label"]) for x in rows(result)]
    assert found == [("ann", "你好, 'look'", "red"), ("bob", "", "green")]
    assert "1 message with no picture" in result.stderr


def test_links_ids_and_times():
    first = posts(write_files("discord", discord_json(DAY)))[0]
    assert (first.post_id, first.url) == ("1", discord_link(1))
    assert first.time == "2026-03-02T10:01:01.125000+00:00"
    first = posts(write_files("telegram", telegram(DAY)))[0]
    assert (first.post_id, first.url) == (f"{CHAT}/1", f"https://t.me/c/{CHAT}/1")
    assert first.time == "2026-03-02T10:01:01+00:00"


@pytest.mark.parametrize("export", [discord_json, discord_csv])
def test_a_message_with_two_pictures_is_two_posts_with_one_post_id(export):
    first, second = only(export, Said(1, "ann", "both", [RED, BLUE]))
    assert (first.read(), second.read()) == (RED, BLUE) and first.id != second.id
    assert (first.post_id, first.context) == (second.post_id, second.context)


def test_a_csv_row_is_the_same_post_in_an_export_from_another_day_and_zone():
    monday = posts(write_files("monday", discord_csv(DAY)))
    later = [DAY[2], Said(4, "bob", "", [GREEN])]
    tuesday = posts(write_files("tuesday", discord_csv(later, zone=8)))
    assert tuesday[0].post_id == monday[1].post_id != tuesday[1].post_id
    assert len(posts(".")) == 3


@pytest.mark.parametrize("minute", ["3/2/2026 10:01 AM", "2026-03-02 10:01"])
def test_a_csv_that_gives_only_the_minute_loses_no_post(minute):
    messages = [Said(n, "ann", "", [data]) for n, data in enumerate([RED, GREEN])]
    path = write_files("chat", discord_csv(messages)) / discord_name(".csv")
    header, *body = read_csv(path)
    path.write_bytes(csv_bytes([header, *([*row[:2], minute, *row[3:]] for row in body * 2)]))
    assert [meme.read() for meme in posts(path)] == [RED, GREEN]


def test_the_json_and_the_csv_of_one_channel_give_each_post_once():
    folder = write_files("chat", discord_json(DAY) | discord_csv([*DAY, Said(4, "cy", "", [BLUE])]))
    header, *body = read_csv(path := folder / discord_name(".csv"))
    path.write_bytes(csv_bytes([[*header, "tone"], *([*row, "kind"] for row in body)]))
    found = [(meme.url, labels) for meme, labels in ChatExports("chat").posts()]
    assert found == [(url, {"tone": "kind"}) for url in (discord_link(1), discord_link(3), None)]


@pytest.mark.parametrize(
    ("export", "field"), [(discord_json, "timestampEdited"), (telegram, "edited")]
)
def test_of_exports_that_overlap_the_latest_edit_counts(export, field):
    write_files("monday", export([Said(1, "ann", "nice", [RED])]))
    write_files("friday", export([Said(1, "ann", "fool", [RED], {field: "2026-03-05T10:00:00"})]))
    assert [meme.context for meme in posts(".")] == ["fool"]


@pytest.mark.parametrize("export", [discord_json, discord_csv])
def test_a_bridge_that_posts_for_several_people_names_each(export, monkeypatch):
    monkeypatch.setattr(Said, "author_id", 77)
    assert [meme.author for meme in posts(write_files("chat", export(DAY)))] == ["ann", "bob"]


def test_a_path_with_percent_signs_is_taken_as_it_is_or_else_as_an_address():
    files = {"my media/a.png": RED, "my media/a%20b.png": GREEN, "my media/a b.png": BLUE}
    extra = {"attachments": [{"url": "my%20media/a.png"}, {"url": "my media/a%20b.png"}]}
    found = only(discord_json, Said(1, "ann", extra=extra), files)
    assert [meme.read() for meme in found] == [RED, GREEN]


def test_several_channels_and_a_whole_account():
    files = discord_json(DAY) | discord_json([Said(9, "cy", "", [BLUE])], channel=902)
    assert posts(write_files("guild", files))[-1].url == discord_link(9, 902)
    account = telegram_account({11: DAY, 12: [], 13: DAY[:1]}, left_chats={14: DAY[:1]})
    found = posts(write_files("account", account))
    assert [meme.post_id for meme in found] == ["11/1", "11/3", "13/1", "14/1"]
    assert [meme.read() for meme in found] == [RED, GREEN, RED, RED]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<:pepe:123> hi <a:wave:45> <@12> <@!13> <@&14> <#15> <t:1700000000:R>", "hi"),
        (":pepe::wave: hi:100: @everyone @bob", "hi"),
        ("a:b:c go:away:you:fool", "a:b:c go:away:you:fool"),
        ("at 12:30:45 kiss my @ss 😀\n\n#tag", "at 12:30:45 kiss my @ss 😀\n#tag"),
    ],
)
@pytest.mark.parametrize("export", [discord_json, discord_csv])
def test_custom_emoji_and_mentions_are_not_words(export, text, words):
    said = Said(1, "ann", text, [RED], {"mentions": [{"name": "bob", "nickname": "Bob B"}]})
    assert posts(write_files("chat", export([said, Said(2, "bob")])))[0].context == words


def test_only_the_emoji_that_an_export_lists_are_dropped():
    listed = {"inlineEmojis": [{"id": "7", "name": "pepe"}, {"id": "", "name": "😀"}]}
    (meme,) = only(discord_json, Said(1, "ann", "you :fool: so:pepe:sad 😀", [RED], listed))
    assert meme.context == "you :fool: so sad 😀"


def test_a_control_character_as_telegram_writes_it_does_not_end_the_export():
    files = telegram([Said(1, "ann", "\\" * 70_000 + "x\x01 \\x41", [RED]), DAY[2]])
    files["result.json"] = files["result.json"].replace(rb"\u0001", rb"\x01")
    files["result.json"] = files["result.json"].replace(b"Cats", rb"Cats\x1B")
    first, second = posts(write_files("chat", files))
    assert first.context == "\\" * 70_000 + "x\x01 \\x41" and second.read() == GREEN


def test_other_json_is_passed_over_whatever_it_holds():
    write_files("data", {"labels.json": rb'[{"image": "a.png", "text": "\ude00"}]'})
    assert not ChatExports.recognises("data")


def test_telegram_text_with_entities():
    text = ["so ", {"type": "bold", "text": "good"}, {"type": "mention", "text": "@someone"}, "!"]
    text += [{"type": "custom_emoji", "text": "😀", "document_id": "stickers/emoji.webp"}]
    said = Said(1, "ann", "", [RED], {"text": text})
    (meme,) = only(telegram, said, {"stickers/emoji.webp": BLUE})
    assert meme.context == "so good !"


IMAGE, OTHER = {"url": "media/a.png"}, {"url": "media/b.png"}
MEDIA = {"media/a.png": RED, "media/b.png": GREEN, "media/c.mp4": BLUE}


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"stickers": [{"sourceUrl": "media/a.png"}]}, [RED]),
        ({"embeds": [{"title": "", "thumbnail": IMAGE, "images": []}]}, [RED]),
        ({"embeds": [{"image": IMAGE, "images": [IMAGE, OTHER]}]}, [RED, GREEN]),
        ({"embeds": [{"thumbnail": IMAGE, "video": {"url": "media/c.mp4"}}]}, [BLUE]),
        ({"embeds": [{"title": "News", "thumbnail": IMAGE}]}, []),
        ({"embeds": [{"thumbnail": IMAGE, "video": {"url": "https://tube.example/embed/x"}}]}, []),
        ({"attachments": [{"url": "media/rules.pdf"}]}, []),
        ({"forwardedMessage": {"content": "old", "attachments": [OTHER]}}, [GREEN]),
    ],
)
def test_what_discord_shows_as_a_picture(extra, expected):
    write_files("chat", discord_json([Said(1, "ann", extra=extra)]) | MEDIA)
    assert [meme.read() for meme in posts(Path("chat", discord_name(".json")))] == expected


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"file": "media/a.png", "media_type": "sticker", "thumbnail": "media/b.png"}, [RED]),
        ({"file": "media/c.mp4", "media_type": "animation"}, [BLUE]),
        ({"file": "media/a.png", "mime_type": "image/png"}, [RED]),
        ({"file": "media/c.mp4", "media_type": "voice_message"}, []),
        ({"file": "media/rules.pdf", "mime_type": "application/pdf"}, []),
        ({"type": "service", "action": "edit_group_photo", "photo": "media/a.png"}, []),
    ],
)
def test_what_telegram_shows_as_a_picture(extra, expected):
    assert [meme.read() for meme in only(telegram, Said(1, "ann", extra=extra), MEDIA)] == expected


def test_two_people_with_one_name_are_told_apart():
    messages = [Said(1, "Alex", "", [RED], {"from_id": "user1"}), Said(2, "Alex"), DAY[2]]
    found = posts(write_files("chat", telegram(messages)))
    assert [meme.author for meme in found] == ["Alex (user1)", "bob"]


@pytest.mark.parametrize("export", EXPORTS)
def test_media_that_was_not_downloaded_is_not_fetched(export, model, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it went online"))
    folder = write_files("chat", export(DAY, media=False))
    result = run("classify", folder, "--model", model, "--reader", "silent", code=3)
    assert [(x["status"], x["author"]) for x in rows(result)] == [
        ("error", "ann"),
        ("error", "bob"),
    ]
    assert "Cannot judge 2 posts" in result.stderr and "Export again with" in result.stderr


@pytest.mark.parametrize(
    "path", ["../private.png", "..\\private.png", "{}/private.png", "link.png"]
)
def test_a_path_never_leads_out_of_the_export(path):
    Path("private.png").write_bytes(RED)
    extra = {"attachments": [{"url": path.format(os.getcwd())}]}
    write_files("chat", discord_json([Said(1, "ann", extra=extra)]))
    Path("chat/link.png").symlink_to("../private.png")
    for place in ("chat", Path("chat", discord_name(".json"))):
        meme = posts(place)[0]
        assert meme.file is None and "missing" in meme.error


def test_a_media_folder_from_elsewhere_is_found_once_it_is_beside_the_export():
    extra = {"attachments": [{"url": "D:\\Discord\\media\\a.png"}]}
    assert [meme.read() for meme in only(discord_json, Said(1, "a", extra=extra), MEDIA)] == [RED]


@pytest.mark.parametrize("export", EXPORTS)
def test_media_that_is_elsewhere_is_given_with_images(export, model):
    name, *media = files = export(DAY)
    write_files("chat", {name: files[name]})
    write_files("elsewhere", {Path(path).name: files[path] for path in media})
    options = ("classify", "chat", "--model", model, "--reader", "silent")
    assert "--images FOLDER" in run(*options, code=3).stderr
    assert [row["author"] for row in rows(run(*options, "--images", "elsewhere"))] == ["ann", "bob"]


def test_other_pictures_in_the_folder_are_judged_too():
    files = {"saved/a.png": BLUE, "decided.csv": b"", "decided-pictures/b.png": BLUE}
    found = posts(write_files("chat", discord_json(DAY) | files))
    assert [meme.id for meme in found] == ["1", "3", "saved/a.png"]


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_that_broke_off_keeps_its_posts_and_says_so(export):
    name, *_ = files = export(DAY)
    files[name] = files[name][: files[name].rindex(b"bob") + 2]
    first, failure = posts(write_files("chat", files))
    assert first.read() == RED and "after 2 messages, it is cut short" in failure.error


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_an_editor_saved_again(export, encoding):
    name, *_ = files = export(DAY)
    files[name] = files[name].decode().encode(encoding)
    assert [meme.context for meme in posts(write_files("chat", files))] == [DAY[0].text, ""]


@pytest.mark.parametrize("export", [discord_json, telegram])
def test_a_long_export_whose_keys_were_reordered(export):
    name, *_ = files = export([*DAY, *(Said(n, "cy", "chat " * 99) for n in range(4, 200))])
    expected = [(x.post_id, x.url) for x in posts(write_files("chat", files))]
    Path("chat", name).write_text(json.dumps(dict(reversed(json.loads(files[name]).items()))))
    assert [(x.post_id, x.url) for x in posts("chat")] == expected


def test_an_export_at_an_address():
    name, *_ = files = discord_csv(DAY)
    fsspec.filesystem("memory").pipe({f"chat/{name}": data for name, data in files.items()})
    for place in ("memory://chat", f"memory://chat/{name}"):
        assert [meme.read() for meme in posts(place)] == [RED, GREEN]


def test_an_output_never_replaces_an_export(model):
    path = write_files("chat", discord_csv(DAY)) / discord_name(".csv")
    assert "holds posts" in run("classify", "chat", "--model", model, "-o", path, code=2).stderr


def test_an_export_as_html_is_a_folder_of_pictures_and_says_so(model):
    folder = write_files("chat", {"messages.html": b"<html>", "photos/a.jpg": RED})
    result = run("classify", folder, "--model", model, "--reader", "silent")
    assert len(rows(result)) == 1 and "export as JSON" in result.stderr


def test_a_channel_with_no_pictures_stops_no_other(model):
    quiet, busy = write_files("quiet", telegram(DAY[1:2])), write_files("busy", telegram(DAY))
    assert len(memehub.classify([quiet, busy], model, reader="silent")) == 2
    assert "no pictures in quiet" in run("classify", quiet, "--model", model, code=2).stderr


def test_only_a_column_that_a_moderator_added_holds_labels():
    messages = [Said(n, "ann", "hi", [picture(n % 2, n)]) for n in range(12)]
    path = write_files("chat", discord_csv(messages)) / discord_name(".csv")
    assert "no labels" in run("train", "chat", *QUICK, code=2).stderr
    header, *body = read_csv(path)
    table = [[*header, "tone", "notes"]]
    table += [[*row, ("kind", "rude")[n % 2], n % 3] for n, row in enumerate(body)]
    path.write_bytes(csv_bytes(table, delimiter=";"))
    run("train", "chat", *QUICK, "--reader", "silent")
    assert [task.name for task in memehub.load("memehub-model").tasks] == ["tone"]


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["url", "id", "name", "image", "text"]), inner)
    ),
    max_leaves=4,
)
FIELDS = "id author attachments embeds stickers mentions content photo file text from date_unixtime"


@given(st.sampled_from([discord_json, telegram]), st.sampled_from(FIELDS.split()), JSON)
def test_any_message_gives_posts_or_a_cause(export, field, value):
    name, *_ = files = export(DAY)
    content = json.loads(files[name])
    content["messages"][2][field] = value
    found = posts(write_files(export.__name__, files | {name: json.dumps(content).encode()}))
    assert found[0].read() == RED
    assert all(x.file or x.error for x in found)
    assert all(isinstance(x.author, str | None) for x in found)
