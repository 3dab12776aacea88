import mailbox
import runpy
import traceback
from datetime import datetime
from email.message import EmailMessage
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from chats import Said, discord_csv, discord_json, telegram
from helpers import COLOURS, QUICK, ROOT, picture, rows, run, write_files
from memehub.registry import sources
from memehub.testing import check_source
from memehub_chat_exports.source import ChatExports

Mailbox = runpy.run_path(ROOT / "examples/mailbox_source/memehub_mailbox_source.py")["Mailbox"]
BLIND = ("--reader", "silent")


def archive(size):
    box = mailbox.mbox("list.mbox")
    for n in range(size):
        mail = EmailMessage()
        mail["From"], mail["Subject"], mail["Message-ID"] = "ann@example.org", "你好", f"<{n}@list>"
        mail["X-Verdict"] = COLOURS[n % 2]
        mail.add_attachment(picture(n % 2, n), "image", "png")
        box.add(mail)
    box.close()
    return "list.mbox"


class Feed(memehub.Source):
    name = "feed"
    opened = []

    @classmethod
    def recognises(cls, place):
        return place.startswith("feed://")

    def posts(self):
        self.opened.append(self.place)
        if "down" in self.place:
            raise ConnectionError(f"no answer from {self.place}")
        yield memehub.Meme.from_bytes(picture(0, 1), "one"), {"colour": "blue"}


def test_the_example_keeps_the_contract_and_serves_as_data_input_and_known(install):
    check_source(Mailbox, archive(12))
    install(sources=[Mailbox])
    run("train", "list.mbox", *QUICK, *BLIND)
    first, second, *_ = rows(run("classify", "list.mbox", "--known", "list.mbox"))
    assert (first["author"], first["post_id"]) == ("ann@example.org", "<0@list>")
    assert first["text"] == "你好" and second["match"]["labels"] == {"verdict": "green"}


@pytest.mark.parametrize("export", [discord_json, discord_csv, telegram])
def test_chat_exports_keep_the_contract(export):
    check_source(ChatExports, write_files("chat", export([Said(1, "ann", "", [picture(0, 0)])])))


@pytest.mark.parametrize(
    ("slip", "problem"),
    [
        ({"recognises": classmethod(lambda cls, place: True)}, "for its own"),
        ({"recognises": classmethod(lambda cls, x: x[:4] == "feed" or open(x))}, "raises"),
        ({"posts": lambda self: ["a.png"]}, "memehub.Meme"),
        ({"posts": lambda self: [memehub.Meme.from_file("a.png", time="today")]}, "ISO 8601"),
        ({"posts": lambda self: [memehub.Meme.from_file("a.png")]}, "cannot be read"),
    ],
)
def test_the_check_names_a_slip(slip, problem):
    with pytest.raises(AssertionError, match=problem):
        check_source(type("Slip", (Feed,), slip), "feed://host")


def test_a_source_may_give_numbers_and_times_as_a_database_does(install, model):
    post = {"post_id": 7, "author": 12, "time": datetime(2026, 3, 2), "context": None}
    meme = memehub.Meme.from_bytes(picture(0, 1), 7, **post)
    install(sources=[source := type("Forum", (Feed,), {"posts": lambda self: [meme]})])
    check_source(source, "feed://host")
    (row,) = rows(run("classify", "feed://host", "--model", model, *BLIND))
    assert (row["id"], row["post_id"], row["author"]) == ("7", "7", "12")


def test_a_source_gives_the_gold_labels_of_a_submission(install):
    install(sources=[Mailbox])
    run("train", archive(12), *QUICK, *BLIND)
    run("classify", "list.mbox", "--submission", "answers.csv")
    assert memehub.evaluate("list.mbox", submission="answers.csv").score == 1


def test_a_broken_source_leaves_other_inputs_working(install, dataset, model):
    install(sources=[type("Broken", (Feed,), {"recognises": classmethod(lambda *_: 1 / 0)})])
    result = run("classify", dataset / "images/1.png", "--model", model, *BLIND)
    assert len(rows(result)) == 1 and "The source feed failed" in result.stderr


def test_a_source_gets_the_password_and_nobody_sees_it(install, model):
    install(sources=[Feed])
    place, options = "feed://me:hunter2@host/x?token=hunter3", ("--model", model, *BLIND)
    Feed.opened.clear()
    result = run("classify", place, "--known", place, *options)
    assert Feed.opened == [place] * 2 and rows(result)[0]["tasks"]["colour"]["label"] == "blue"
    failed = run("classify", place.replace("host", "down"), *options, code=1)
    assert "the source feed failed on feed://me@down/x" in failed.stderr
    assert "hunter" not in result.output + failed.output


@given(st.text(st.sampled_from("@:/?&=#% 'é"), max_size=6), st.booleans())
def test_no_error_shows_a_password_that_nothing_takes(model, odd, in_query):
    password = f"hun{odd}ter"
    place = f"nosuch://me:{password}@host/x"
    if in_query:
        place = f"nosuch://me@host:1/x?password={quote(password, safe='@:/?')}&a=b"
    with pytest.raises(memehub.MemehubError) as raised:
        memehub.classify(place, model)
    said = "".join(traceback.format_exception(raised.value.with_traceback(None)))
    assert (
        "nosuch://me@" in said and "hun" not in said and "ter@" not in said and "ter&" not in said
    )


@pytest.mark.parametrize("place", ["postgresql://me:hunter2@db/x", "decisions.sqlite"])
def test_what_no_installed_plugin_reads_names_the_extra(place, model, monkeypatch):
    monkeypatch.setattr(sources, "providers", lambda kind: [])
    write_files(".", {"a.png": picture(0, 0), "decisions.sqlite": b"SQLite format 3\0"})
    for arguments in ([place], ["a.png", "--known", place]):
        said = run("classify", *arguments, "--model", model, *BLIND, code=4).stderr
        assert "[cpu" in said and "hunter2" not in said


def test_a_source_is_never_asked_about_a_database_in_use(install, monkeypatch):
    asked = []
    install(
        sources=[type("Nosy", (Feed,), {"recognises": classmethod(lambda _, x: asked.append(x))})]
    )
    monkeypatch.setattr(sources, "DATABASES", {str(Path("in-use").resolve())})
    assert not memehub.toolkit.source_for("in-use") and not memehub.toolkit.source_for("other")
    assert asked == ["other"]
