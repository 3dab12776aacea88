"""After any history, the page, the service, the export and the feed agree with a reference."""

import os
import random
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from helpers import run
from store_helpers import copy, read_records, reviewing, serving

LABELS = ("kind", "rude")


class Post(NamedTuple):
    id: str
    picture: int
    caption: str
    variant: int  # of the picture's file

    @property
    def case(self):
        return self.picture, self.caption


class Reference:
    def __init__(self):
        self.log = []  # (tab, kind, post, label), oldest first

    def replay(self):
        self.posts, self.cases, self.own, self.disputed, self.held = [], {}, {}, set(), set()
        for _, kind, post, label in self.log:
            if kind == "arrive":
                self.posts.append(post)
                self.held |= {post} if post.case in self.disputed else set()
            elif kind in ("first", "case"):
                self.cases[post.case] = label
                self.disputed.discard(post.case)
                self.held = {other for other in self.held if other.case != post.case}
            elif kind == "appeal":
                self.own[post] = label
                self.disputed |= {post.case} & self.cases.keys()
            if kind in ("first", "confirm"):
                self.own.pop(post, None)
            if kind in ("confirm", "appeal"):
                self.held.discard(post)

    def label(self, post):
        return None if post in self.held else self.own.get(post, self.cases.get(post.case))

    def add(self, tab, kind, post, label=None):
        self.log.append((tab, kind, post, label))
        self.replay()

    def decide(self, tab, post, label):
        """For one post."""
        case = self.cases.get(post.case)
        if case is None or (tab == "platform" and post in self.held and label == case):
            self.add(tab, "first", post, label)
        else:
            self.add(tab, "confirm" if label == case else "appeal", post, label)

    def undo(self, tab):
        last = next((n for n in reversed(range(len(self.log))) if self.log[n][0] == tab), None)
        if last is not None and self.log[last][1] != "erased":
            del self.log[last]
            self.replay()

    def erase(self, tab, post, alone):
        """What was decided for the whole case outlives any one of its posts."""
        alone = alone and sum(other.case == post.case for other in self.posts) > 1
        for n, (by, kind, other, label) in enumerate(self.log):
            if other and (other == post if alone else other.case == post.case):
                stays = alone and kind in ("first", "case")
                self.log[n] = (by, "case", other, label) if stays else (by, "erased", None, None)
        self.add(tab, "erased", None)


class World:
    def __init__(self, place, seed):
        self.place, self.random, self.reference = place, random.Random(seed), Reference()
        self.reference.replay()
        self.told, self.cursor, self.steps = {}, "", 0
        self.running = ExitStack()
        self.restart()

    def restart(self):
        self.running.close()
        self.service = self.running.enter_context(serving("tone.toml", decisions=self.place))
        self.page = self.running.enter_context(reviewing(decisions=self.place))

    def form(self, post):
        url = {"url": f"https://example.org/{post.id}"} if self.random.random() < 0.5 else {}
        return {"post_id": post.id, "caption": post.caption, **url}

    def new_post(self):
        choose = self.random.choice
        post = Post(
            f"p{self.steps}", choose([1, 2]), choose(["", "", "look"]), choose([0, 0, 1, 2])
        )
        self.reference.add("", "arrive", post)
        return post

    def arrive(self):
        post = self.new_post()
        self.service.send_file(copy(post.picture, post.variant), **self.form(post))

    def platform_decides(self):
        known = self.reference.posts
        post = self.random.choice(known) if known and self.random.random() < 0.7 else None
        # A new file of an undecided picture is a case of its own until a page has read it.
        if post is None and (post := self.new_post()).case not in self.reference.cases:
            self.service.send_file(copy(post.picture, post.variant), **self.form(post))
            self.page.settled(case="0" * 64)
        label, form = self.random.choice(LABELS), self.form(post)
        for _ in range(self.random.choice([1, 2])):  # as after a lost answer
            self.service.decide(copy(post.picture, post.variant), label, note=self.steps, **form)
        self.reference.decide("platform", post, label)

    def page_decides_next(self):
        tab, label = self.tab(), self.random.choice(LABELS)
        if meme := self.page.next(tab):
            self.twice(self.page.label, meme, label, tab=tab, note=str(self.steps))
            self.reference.add(tab, "case", self.post_of(meme["posts"][0]["post_id"]), label)
        self.page.call("state", tab=tab, case="0" * 64)
        self.page.session.offers.free_all()

    def page_changes(self):
        if rows := list(self.page.posts().values()):
            row, tab, label = self.random.choice(rows), self.tab(), self.random.choice(LABELS)
            post, alone = self.post_of(row["post"]["post_id"]), self.random.random() < 0.6
            self.twice(self.page.relabel, row, label, alone, tab=tab, note=str(self.steps))
            if alone:
                self.reference.decide(tab, post, label)
            else:
                self.reference.add(tab, "case", post, label)

    def undo(self):
        body = {"tab": (tab := self.tab()), "action": f"undo {self.steps}", "case": "0" * 64}
        for _ in range(2):
            assert self.page.post("api/undo", json=body).status_code in (200, 400, 409)
        self.reference.undo(tab)

    def erase(self):
        if rows := list(self.page.posts().values()):
            row, tab, alone = self.random.choice(rows), self.tab(), self.random.random() < 0.6
            only = row["post"]["post"] if alone else None
            self.twice(self.page.call, "erase", tab=tab, of=row["case"], post=only)
            self.reference.erase(tab, self.post_of(row["post"]["post_id"]), alone)

    def tab(self):
        return self.random.choice(["ann", "bob"])

    def twice(self, act, *arguments, **body):
        for _ in range(self.random.choice([1, 2])):
            act(*arguments, action=f"action {self.steps}", **body)

    def post_of(self, post_id):
        return next(post for post in self.reference.posts if post.id == post_id)

    def check(self):
        state, reference = self.page.settled(tab="check", case="0" * 64), self.reference
        expected = {post.id: label for post in reference.posts if (label := reference.label(post))}
        shown = {
            key: row["labels"]["tone"] for key, row in self.page.posts().items() if row["labels"]
        }
        assert shown == expected
        assert sorted((x["post_id"], x["tone"]) for x in self.page.table()) == sorted(
            expected.items()
        )
        listed = [x for author in self.page.fetch("take-down")["authors"] for x in author["posts"]]
        assert {x["post_id"] for x in listed} == {x for x in expected if expected[x] == "rude"}
        undecided = {post.case for post in reference.posts} - reference.cases.keys()
        assert state["undecided"] == len(undecided | reference.disputed)
        for post in self.random.sample(reference.posts, min(3, len(reference.posts))):
            answered = self.service.settled_label(
                copy(post.picture, post.variant), **self.form(post)
            )
            assert answered == expected.get(post.id)
        self.check_feed(expected)

    def check_feed(self, expected):
        """One step tells each post at most once, and from the label that it had."""
        listed = []
        for event in self.service.feed(self.cursor):
            self.cursor = event["cursor"]
            for post in (post["post_id"] for post in event["posts"]):
                assert event["kind"] == "erasure" or event["previous"] == self.told.get(post)
                self.told[post] = event["labels"].get("tone")
                listed.append(post)
        assert len(listed) == len(set(listed))
        assert {post: label for post, label in self.told.items() if label} == expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMEHUB_TEST_SEEDS", 1))))
def test_every_view_agrees_on_every_posts_label(place, seed):
    world = World(place, f"{seed} {place[:4]}")
    weights = {
        world.arrive: 6,
        world.platform_decides: 4,
        world.page_decides_next: 3,
        world.page_changes: 4,
        world.undo: 4,
        world.erase: 1,
        world.restart: 0.5,
    }
    with world.running:
        for step in world.random.choices(list(weights), list(weights.values()), k=60):
            world.steps += 1
            print(world.steps, step.__name__)
            step()
            world.check()
    run("review", "--decisions", place, "--export", "out.csv")
    exported = {row["post_id"]: row["tone"] for row in read_records("out.csv")}
    assert exported and exported == {post: label for post, label in world.told.items() if label}
