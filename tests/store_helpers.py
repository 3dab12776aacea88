"""The review page's server and the service, each with a client that talks to it over HTTP."""

import csv
import io
import os
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import httpx

import helpers
import memehub
from helpers import Silent, as_plugin, listening, main, picture
from memehub.testing import ToyEncoder

PATIENCE = 600  # deadlines only end a test that hangs, so a slow machine is far from them
wait_for = partial(helpers.wait_for, seconds=PATIENCE)

STORE = "memehub-review.sqlite"
NO_CASE = "0" * 64  # a tab that claims to show this is handed no meme
TONE = '[tone]\nbenign = "kind"\n[tone.labels]\nkind = "a kind meme"\nrude = "a rude meme"\n'
SPAM = '[spam]\nbenign = "fine"\n[spam.labels]\nfine = "a joke"\nspam = "a fake giveaway"\n'


def copy(number, variant=0):
    """Variants are different files that show the same picture."""
    return picture(number % 3, number) + bytes(variant)


def records(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def read_records(path):
    return records(Path(path).read_text("utf-8"))


class Page(httpx.Client):
    """Talks to the review page's server as its script does."""

    def call(self, path, status=200, tab="one", **body):
        visit = {"tab": tab, "case": self.shown.get(tab), "action": uuid.uuid4().hex}
        answer = self.post(f"api/{path}", json=visit | body)
        assert answer.status_code == status, answer.text
        if status != 204 and isinstance(state := answer.json(), dict) and "meme" in state:
            self.shown[tab] = state["meme"] and state["meme"]["case"]
        return answer.json() if answer.content else None

    def label(self, meme, label, task="tone", **body):
        seen = {meme["case"]: meme.get("case_labels", meme["labels"])}
        return self.call("decide", case=meme["case"], labels={task: label}, seen=seen, **body)

    def relabel(self, row, label, only_post, **body):
        """From a row of the history."""
        post, seen = (row["post"]["post"], "labels") if only_post else (None, "case_labels")
        given = {"of": row["case"], "post": post, "seen": row[seen], "labels": {"tone": label}}
        return self.call("relabel", **given, **body)

    def label_many(self, memes, but=None):
        """By their words. `but` names one to leave."""
        free = [(key, x) for key, x in self.session.items.items() if x.meme.id != but][:memes]
        for label in ("kind", "rude"):
            seen = {key: {} for key, item in free if ("fool" in item.read) == (label == "rude")}
            self.call("decide", labels={"tone": label}, seen=seen, tab="many", case=NO_CASE)
        self.settled(tab="many", case=NO_CASE)

    def settled(self, **body):
        """The state once nothing runs in the background."""

        def is_calm():
            state = self.call("state", tab="watcher", case=NO_CASE)
            assert not (problems := self.session.runner.problems), problems
            time.sleep(0.2 * state["training"])  # or asking would slow it
            return not (state["busy"] or state["learning"] or state["training"])

        wait_for(is_calm)
        return self.call("state", **body)

    def next(self, tab="one"):
        return self.settled(tab=tab, case=None)["meme"]

    def history(self, **search):
        rows = []
        while len(rows) < (found := self.fetch("history", offset=len(rows), **search))["total"]:
            rows += found["memes"]
            if len(rows) == found["total"]:
                break
        return rows

    def posts(self):
        """Every row of the history, by post_id or else by name."""
        rows = self.history() + self.history(reposts=True)
        return {x["post"]["post_id"] or x["post"]["name"]: x for x in rows if x["post"]}

    def fetch(self, path, **query):
        return self.get(f"api/{path}", params=query).raise_for_status().json()

    def table(self, path="export"):
        return records(self.get(f"api/{path}").raise_for_status().text)


class Service(httpx.Client):
    def send_file(self, data, path="classify", name="a.png", **fields):
        answer = self.post(f"v1/{path}", files={"files": (name, data)}, data=fields)
        assert answer.is_success, answer.text
        return answer.json()

    def decide(self, data, label, **fields):
        return self.send_file(data, "decisions", label=label, **fields)

    def settled_label(self, data, **fields):
        """The label of `tone` if a person's decision settles it, or None if it needs review."""
        (row,) = self.send_file(data, **fields)
        tone = row["tasks"]["tone"]
        assert tone["needs_review"] or row["match"]["labels"]["tone"] == tone["label"]
        return None if tone["needs_review"] else tone["label"]

    def feed(self, after="", limit=1000):
        events = []
        while (page := self.get("v1/decisions", params={"after": after, "limit": limit}).json())[
            "decisions"
        ]:
            events, after = events + page["decisions"], page["next"]
        return events

    def story(self, after=""):
        return [
            (x["kind"], x["label"], [p["post_id"] for p in x["posts"]]) for x in self.feed(after)
        ]


@contextmanager
def reviewing(*inputs, decisions=STORE, mapping=None, **options):
    from memehub_moderation.review.app import create_app
    from memehub_moderation.review.inbox import Inbox
    from memehub_moderation.review.notices import Notices
    from memehub_moderation.review.session import ReviewSession
    from memehub_moderation.store.store import Store

    if "model" not in options:
        options = {"encoder": "toy", "reader": "silent"} | options
    data = memehub.DataOptions(mapping=mapping or {})
    with (
        (notices := Notices()).listening(),
        closing(Store(decisions)) as store,
        ReviewSession(Inbox(inputs, data), store, **options) as session,
        listening(create_app(session, None, notices)) as url,
        Page(base_url=url, trust_env=False, timeout=PATIENCE) as page,
    ):
        page.session, page.url, page.shown = session, url, {}
        page.settled(case=NO_CASE)
        yield page


@contextmanager
def serving(model, token=None, capacity=64, decisions=None, keep=10**9, spot_check=0, **options):
    """`model` is a model's folder or a policy."""
    from memehub_moderation.service.app import create_app
    from memehub_moderation.service.deployment import Deployment
    from memehub_moderation.store.store import Store

    is_policy = str(model).endswith(".toml")
    load = memehub.zero_shot if is_policy else memehub.load
    options = {"reader": "silent"} | ({"encoder": "toy"} if is_policy else {}) | options
    with ExitStack() as stack:
        store = decisions and stack.enter_context(closing(Store(decisions)))
        deployment = Deployment(lambda: load(model), [model], store, **options)
        url = stack.enter_context(
            listening(create_app(deployment, token, capacity, keep, spot_check))
        )
        client = stack.enter_context(Service(base_url=url, trust_env=False, timeout=PATIENCE))
        client.deployment = deployment
        wait_for(lambda: client.get("ready").is_success or deployment.failure)
        assert not deployment.failure
        yield client


def run_with_toys(arguments, log):
    """The command line, as the target of a new process."""
    file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(file, stream)
    memehub.register(as_plugin("toy", encoders=[ToyEncoder], readers=[Silent]))
    main(arguments)


def prepare(request, monkeypatch):
    """For a conftest: write the policies, and make the jobs quick and the order repeatable."""
    from memehub.registry import components
    from memehub.toolkit import Queue
    from memehub_moderation.review import reading, session
    from memehub_moderation.service import supervision

    Path("tone.toml").write_text(TONE)
    Path("rules.toml").write_text(TONE + SPAM)
    Path("both.toml").write_text(
        TONE + '[colour.labels]\nred = "red"\ngreen = "green"\nblue = "blue"\n'
    )
    monkeypatch.setattr(reading, "_SECONDS_BETWEEN_SCANS", 0.1)
    for module in (session, supervision):
        monkeypatch.setattr(module, "_SECONDS_BETWEEN_LOOKS", 0.1)
    monkeypatch.setattr(session, "Queue", lambda _store_id: Queue(0))  # the id is random
    if not request.node.get_closest_marker("slow"):  # no policy here is about hostility
        monkeypatch.setattr(components.find("expert", "hate_text").cls, "opt_in", True)
