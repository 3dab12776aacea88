"""Two services and two review pages on one store, under load, while they are killed."""

import itertools
import multiprocessing
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from helpers import picture, wait_for
from postgres_server import PASSWORD
from store_helpers import STORE, run_with_toys

# Importing is nine tenths of a server's start, so it is done once for all of them.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        *("memehub.cli", "memehub.testing"),
        *("memehub_moderation.service.app", "memehub_moderation.review.app"),
        *("sklearn.linear_model", "sklearn.feature_extraction.text", "psycopg", "uvicorn"),
        *("httpx", "openpyxl"),  # for the tests' helpers
    ]
)


class Server:
    def __init__(self, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._arguments = [*map(str, arguments), "--port", str(port)]
        self.log = Path(f"{arguments[0]}-{port}.log")
        self._client = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60
        )
        self.start()

    def start(self):
        self._process = PROCESSES.Process(target=run_with_toys, args=[self._arguments, self.log])
        self._process.start()

    def kill(self):
        self._process.kill()
        self._process.join()

    def close(self):
        self.kill()
        self._client.close()
        print(self.log.read_text())

    def ask(self, method, path, **options):
        """The answer, or None if there was none that confirms anything."""
        with suppress(httpx.TransportError):
            response = self._client.request(method, path, **options)
            if response.is_success:
                return response.json()
            assert response.status_code == 503, response.text
        time.sleep(0.2)
        return None


class Load:
    """Each decision has a note of its own, by which it is found in the feed."""

    def __init__(self, services):
        self.services, self.running = services, True
        self.confirmed, self.classified, self.followed = [], [], []
        self.done = Counter()  # by server
        self._numbers = itertools.count(1000)

    def classify(self):
        while self.running:
            n = next(self._numbers)
            for post in (f"post {n}", f"post {n} again"):
                self._send("/v1/classify", n, post_id=post)
                self.classified.append((n, post))
            time.sleep(0.1)

    def decide(self):
        while self.running:
            n = next(self._numbers)
            server = self._send("/v1/decisions", n, label="rude", note=str(n), post_id=f"post {n}")
            self.confirmed.append(str(n))
            self.done[server] += 1
            time.sleep(0.1)

    def moderate(self, page):
        visit = {"tab": page.log.stem, "reviewer": page.log.stem}
        while self.running:
            time.sleep(0.1)
            if meme := (page.ask("POST", "/api/state", json=visit) or {}).get("meme"):
                note, case = str(next(self._numbers)), meme["case"]
                given = {"labels": {"tone": "kind"}, "seen": {case: {}}, "note": note}
                if page.ask(
                    "POST", "/api/decide", json=visit | given | {"case": case, "action": note}
                ):
                    self.confirmed.append(note)
                    self.done[page] += 1

    def follow(self):
        while self.running:
            self.read_on(self.followed)
            time.sleep(0.1)

    def read_on(self, events):
        for service in self.services:
            query = {"limit": 7} | ({"after": events[-1]["cursor"]} if events else {})
            while (feed := service.ask("GET", "/v1/decisions", params=query)) and feed["decisions"]:
                events += feed["decisions"]
                query["after"] = feed["next"]
        return events

    def _send(self, path, n, **form):
        """As a platform does: again, to the other service, until it is confirmed."""
        for attempt in range(1000):
            service = self.services[(len(self.confirmed) + attempt) % 2]
            files = {"file": (f"{n}.png", picture(n % 3, n))}
            if service.ask("POST", path, files=files, data=form):
                return service
        raise AssertionError("no service answers")


@pytest.mark.system
def test_the_feed_holds_every_confirmed_decision_exactly_once(place, sure_model, request):
    place = place.replace(STORE, "shared.sqlite")  # a page waits for any store but the default
    shared = "--model", sure_model, "--decisions", place, "--reader", "silent"
    with ExitStack() as stack:
        # All at once, on a store that is not there yet.
        pages = [Server("review", *shared, "--no-open") for _ in range(2)]
        services = [Server("serve", *shared, "--spot-check", "100%") for _ in range(2)]
        for server in (servers := [*services, *pages]):
            stack.callback(server.close)
        load, pool = Load(services), stack.enter_context(ThreadPoolExecutor(5))
        stack.callback(setattr, load, "running", False)
        jobs = [pool.submit(job) for job in (load.classify, load.decide, load.follow)]
        jobs += [pool.submit(load.moderate, page) for page in pages]

        def until_each_confirms_more():
            goal = {server: load.done[server] + 5 for server in servers}

            def reached():
                assert not [job.result() for job in jobs if job.done()]
                return all(load.done[server] >= goal[server] for server in servers)

            wait_for(reached, 240)

        until_each_confirms_more()
        for server in (services[0], pages[0]):
            server.kill()
            server.start()
        until_each_confirms_more()
        if place.startswith("postgresql"):
            (postgres := request.getfixturevalue("postgres")).crash()
            postgres.start()
            until_each_confirms_more()
        load.running = False
        for job in jobs:
            job.result()
        events = load.read_on(load.followed)
        assert events == load.read_on([])

    assert [int(event["cursor"]) for event in events] == list(range(1, len(events) + 1))
    decisions = [event for event in events if event["kind"] != "repost"]
    notes = Counter(event["note"] for event in decisions)
    assert set(notes.values()) == {1} and set(load.confirmed) <= notes.keys()
    assert len({event["meme"] for event in decisions}) == len(decisions), "leases failed"
    posts = Counter(post["post_id"] for event in events for post in event["posts"])
    assert set(posts.values()) == {1}
    assert all(post in posts for n, post in load.classified if f"post {n}" in posts)
    logs = "".join(server.log.read_text() for server in servers)
    assert logs.count("Serving on") == logs.count("Review at") == 3
    assert "Traceback" not in logs and PASSWORD[:7] not in logs
