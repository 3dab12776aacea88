"""How soon the review page's server answers a key, and how soon a decision shapes the order.

    python benchmarks/review_latency.py [--memes 10000] [--decisions 2000] [--keys 100]

The memes are synthetic, and an encoder of SigLIP's width stands in for it, since no network runs
between a key and its answer. The store, the learner and the repost rule are the real ones. Keys
come from another process, as a browser's do, and faster than a person reads.
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
from PIL import Image

import memehub
from memehub.testing import ToyEncoder

POLICY = '[tone]\nbenign = "kind"\n[tone.labels]\nkind = "a kind meme"\nrude = "a rude meme"\n'
MARK = "fool"  # in the text of one meme in ten


class Wide(ToyEncoder):
    def embed_images(self, images: Sequence[Image.Image]) -> np.ndarray:
        return np.reshape([np.asarray(image) for image in images], (len(images), 768)) - 127.5

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return np.tile(super().embed_texts(texts), 16)


def draw(folder: Path, memes: int) -> None:
    random, rows = np.random.default_rng(0), ["image,text"]
    folder.mkdir()
    for n in range(memes):
        pixels = random.integers(256, size=(16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"{n}.png")
        rows.append(f"{n}.png,{random.bytes(45).hex(' ', 3)} {'' if n % 10 else MARK}")
    (folder / "texts.csv").write_text("\n".join(rows))


def label_of(text: str) -> str:
    return "rude" if MARK in text else "kind"


def press_keys(url: str, keys: int, pause: float) -> list[tuple[float, float]]:
    """When each key was sent and answered."""
    times = []
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        meme = client.post("api/state", json={"tab": "a"}).json()["meme"]
        for _ in range(keys):
            key = {"tab": "a", "digest": meme["digest"], "seen": {meme["digest"]: None}}
            key |= {"task": "tone", "label": label_of(meme["text"])}
            sent = time.time()
            meme = client.post("api/decide", json=key).raise_for_status().json()["meme"]
            times.append((sent, time.time()))
            client.get(f"api/picture/{meme['digest']}")
            client.post("api/reasons", json={"tab": "a", "digest": meme["digest"]})
            time.sleep(pause)
    return times


def main() -> None:
    from memehub_moderation.review.app import create_app
    from memehub_moderation.review.inbox import Inbox
    from memehub_moderation.review.notices import Notices
    from memehub_moderation.review.session import ReviewSession
    from memehub_moderation.store.records import Author
    from memehub_moderation.store.store import Store
    from memehub_moderation.web import server

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memes", type=int, default=10_000)
    parser.add_argument("--decisions", type=int, default=2000)
    parser.add_argument("--keys", type=int, default=100)
    parser.add_argument("--pause", type=float, default=0.3, help="seconds between keys")
    given = parser.parse_args()
    memehub.register(SimpleNamespace(memehub_encoders=memehub.hookimpl(lambda: [Wide])))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMEHUB_CACHE"] = scratch
        draw(folder := Path(scratch, "memes"), given.memes)
        (policy := Path(scratch, "policy.toml")).write_text(POLICY)
        store, inbox = Store(Path(scratch, "review.sqlite")), Inbox([folder], memehub.DataOptions())
        options = {"policy": str(policy), "encoder": "toy", "output": Path(scratch, "model")}
        session = ReviewSession(inbox, store, **options)
        while session.worker.busy:
            session.worker.step()
        decided = list(session.items.items())[: given.decisions]
        for label in ("kind", "rude"):
            seen = {digest: None for digest, item in decided if label_of(item.read) == label}
            session.decide(seen, "tone", label, Author())
        session.backlog.follow()
        while session.worker.busy:
            session.worker.step()
        session.study.learn()

        learned, learn = [], session.study.learn  # when each ranking came, and its decisions

        def timed_learn() -> None:
            learn()
            if findings := session.study.findings:
                learned.append((time.time(), findings.ranking.decisions))

        session.study.learn = timed_learn  # type: ignore[method-assign]
        listener, url = server.listen("127.0.0.1", 0, None)
        running = server.create(create_app(session, None, Notices()))
        threading.Thread(target=running.run, args=[[listener]], daemon=True).start()
        with session, ProcessPoolExecutor(1, get_context("spawn")) as browser:
            times = browser.submit(press_keys, url, given.keys, given.pause).result()
            while session.study.behind:
                time.sleep(0.05)
    answers = [1000 * (answered - sent) for sent, answered in times]
    delays = [
        next(at for at, decisions in learned if decisions > given.decisions + key) - sent
        for key, (sent, _) in enumerate(times)
    ]
    median, most, slowest = np.quantile(answers, [0.5, 0.99, 1])
    print(f"A key's answer: median {median:.0f} ms, 99% {most:.0f} ms, slowest {slowest:.0f} ms")
    print(f"Until it shapes the order: median {np.median(delays):.1f} s, most {max(delays):.1f} s")


if __name__ == "__main__":
    main()
