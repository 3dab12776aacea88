"""How soon the review page's server answers a key, and what a key costs in all.

    python benchmarks/review_latency.py [--memes 15000] [--decisions 3000] [--store-inside]

The memes are synthetic, and an encoder of SigLIP's width stands in for it, since no network runs
between a key and its answer. The store, the learner and the repost rule are the real ones. Keys
come from another process, as a browser's do.
"""

import argparse
import os
import resource
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from typing import Any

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


def press_keys(url: str, keys: int, pause: float) -> list[float]:
    """How long each answer took."""
    times = []
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        meme: Any = None
        for number in range(keys):
            # The page polls once between two keys, and again for as long as it has no meme.
            visit = {"tab": "a", "case": meme and meme["case"]}
            while not (meme := client.post("api/state", json=visit).json()["meme"]):
                visit["case"] = None
                time.sleep(0.1)
            key = {"tab": "a", "case": meme["case"], "seen": {meme["case"]: {}}}
            key |= {"labels": {"tone": label_of(meme["text"])}, "action": str(number)}
            sent = time.time()
            meme = client.post("api/decide", json=key).raise_for_status().json()["meme"] or meme
            times.append(time.time() - sent)
            client.get(f"api/picture/{meme['case']}")
            client.post("api/reasons", json={"tab": "a", "case": meme["case"]})
            time.sleep(pause)
    return times


def main() -> None:
    from memehub_moderation.review.app import create_app
    from memehub_moderation.review.inbox import Inbox
    from memehub_moderation.review.notices import Notices
    from memehub_moderation.review.session import ReviewSession
    from memehub_moderation.store.actions import Actor
    from memehub_moderation.store.store import Store
    from memehub_moderation.web import server

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memes", type=int, default=15_000)
    parser.add_argument("--decisions", type=int, default=3000)
    parser.add_argument("--keys", type=int, default=40)
    parser.add_argument("--pause", type=float, default=1, help="seconds between keys")
    parser.add_argument(
        "--store-inside", action="store_true", help="keep the store among the memes"
    )
    given = parser.parse_args()
    memehub.register(SimpleNamespace(memehub_encoders=memehub.hookimpl(lambda: [Wide])))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMEHUB_CACHE"] = scratch
        draw(folder := Path(scratch, "memes"), given.memes)
        (policy := Path(scratch, "policy.toml")).write_text(POLICY)
        store = Store(Path(folder if given.store_inside else scratch, "review.sqlite"))
        options = {"policy": str(policy), "encoder": "toy", "output": Path(scratch, "model")}
        session = ReviewSession(Inbox([folder], memehub.DataOptions()), store, **options)
        started = time.process_time()
        while session.reading.step():
            pass
        print(
            f"Reading: {1000 * (time.process_time() - started) / given.memes:.1f} ms of CPU a meme"
        )
        decided = list(session.items.items())[: given.decisions]
        for label in ("kind", "rude"):
            seen: dict = {key: {} for key, item in decided if label_of(item.read) == label}
            session.decide(Actor(), seen, {"tone": label}, "")
        while session.reading.step() or session.order.step():
            pass
        listener, url = server.listen("127.0.0.1", 0, None)
        running = server.create(create_app(session, None, Notices()))
        threading.Thread(target=running.run, args=[[listener]], daemon=True).start()
        with session, ProcessPoolExecutor(1, get_context("spawn")) as browser:
            browser.submit(press_keys, url, 0, 0).result()
            started = time.process_time()
            times = browser.submit(press_keys, url, given.keys, given.pause).result()
            used = (time.process_time() - started) / given.keys
    median, slowest = 1000 * np.quantile(times, [0.5, 1])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"A key's answer: median {median:.0f} ms, slowest {slowest:.0f} ms")
    print(f"A key, with the learning and a poll: {used:.2f} s of CPU. Peak memory: {peak:.2f} GB")


if __name__ == "__main__":
    main()
