"""Text and embeddings for memes, each computed once and then served from the cache."""

from __future__ import annotations

import hashlib
import io
import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from PIL.Image import Image, Resampling

from memehub.contracts.encoder import Encoder
from memehub.contracts.reader import Reader, Reading
from memehub.errors import (
    MemehubError,
    MissingComponentError,
    ModelError,
    UnreadableError,
    describe,
)
from memehub.features.cache import Cache
from memehub.media import images
from memehub.media.meme import Meme
from memehub.media.transcript import transcript
from memehub.progress import Advance, notice, progress_bar
from memehub.registry.options import Options
from memehub.runtime.devices import release_memory, threads

T = TypeVar("T")

BATCH = 16
_PIXELS_KEPT = 40_000_000
_THUMBNAIL = (16, 16)
_OUTLINES = f"outline/{images.VERSION}"  # a space of the cache


@dataclass(frozen=True)
class Inspection:
    """A meme's lettering, and what kind of picture it is. With an error, the rest means nothing."""

    reading: Reading = Reading("")
    frames: int = 1
    covered: bool = True
    sound: bool = False
    error: str | None = None


class Features:
    """The reader, the encoder and the cache of one run. Components start on first use."""

    def __init__(
        self,
        reader: Callable[[], Reader],
        encoder: Callable[[], Encoder],
        cache: Cache | None = None,
    ) -> None:
        self._make_reader = reader
        self._reader: Reader | None = None
        self._make_encoder = encoder
        self.cache = cache or Cache()
        self.fingerprints: dict[str, str] = {}  # of the components used so far
        self._decoded: OrderedDict[str, images.Picture] = OrderedDict()
        self._pool = ThreadPoolExecutor(threads(), "memehub")
        self._starting, self._keeping, self._reading = (threading.Lock() for _ in range(3))

    @classmethod
    def for_run(cls, config: Options, cache: Cache | None = None) -> Features:
        """With the run's components, compared with those that its model was trained with."""

        def make_reader() -> Reader:
            try:
                reader = config.reader.create("reader")
            except MissingComponentError as error:
                raise MissingComponentError(f"{error}\nOr choose another with --reader.") from error
            if config.reader.fingerprint not in (None, reader.fingerprint()):
                notice(
                    "Text is read differently than in training, so decisions may differ a little."
                )
            return reader

        def make_encoder() -> Encoder:
            spec = config.encoder
            encoder = spec.create("encoder")
            if spec.fingerprint not in (None, encoder.fingerprint()):
                raise ModelError(
                    f"the encoder {spec.settings.get('model', spec.name)} differs from the one "
                    "this model was trained with, so its answers would be wrong. "
                    "Leave --encoder out, give the original with it, or train again."
                )
            return encoder

        return cls(make_reader, make_encoder, cache)

    def with_cache(self, cache: Cache) -> Features:
        """The same components, not loaded again."""
        other = Features(lambda: self.reader, lambda: self.encoder, cache)
        other._reading = self._reading  # a reader need not be thread-safe
        return other

    @property
    def reader(self) -> Reader:
        if self._reader is None:
            with self._starting:
                if self._reader is None:
                    reader = self._make_reader()
                    self.fingerprints["reader"] = reader.fingerprint()
                    self._reader = reader
        return self._reader

    @cached_property
    def encoder(self) -> Encoder:
        encoder = self._make_encoder()
        self.fingerprints["encoder"] = encoder.fingerprint()
        return encoder

    def inspect(self, memes: Sequence[Meme]) -> list[Inspection]:
        """Check that each meme decodes and get its text. Bad files give errors, not exceptions."""
        # Those that need neither their file nor a reader, as a store's do, skip the threads.
        worded = {x: x.known_digest for x in memes if x.known_digest and x.text is not None}
        shapes = self.recall(_OUTLINES, list(worded.values()))
        done = {x: self._inspection(x, shapes[key]) for x, key in worded.items() if key in shapes}
        rest = [meme for meme in memes if meme not in done]
        with _progress("Reading memes", len(rest)) as advance:
            for batch, found in self.inspected_batches(rest):
                done.update(zip(batch, found, strict=True))
                advance(len(batch))
        return [done[meme] for meme in memes]

    def inspected_batches(
        self, memes: Iterable[Meme]
    ) -> Iterator[tuple[list[Meme], list[Inspection]]]:
        """The next batch is read while the caller works on this one, so that no core waits.

        Not so for a stream, whose next memes may be long in coming, or may raise an error.
        """
        stream, at_once = iter(memes), 2 * BATCH if isinstance(memes, Sequence) else BATCH
        started: list[Meme] = []
        futures: list[Future[Inspection]] = []
        with self.cache.batch():
            try:
                while started := started + list(islice(stream, at_once - len(started))):
                    for meme in started[len(futures) :]:
                        futures.append(self._pool.submit(self._inspect, meme))
                    yield started[:BATCH], [future.result() for future in futures[:BATCH]]
                    started, futures = started[BATCH:], futures[BATCH:]
                    if self._decoded:
                        release_memory()
            finally:
                for future in futures:
                    future.cancel()

    def _inspect(self, meme: Meme) -> Inspection:
        try:
            return self._inspection(meme, self._shape(meme))
        except UnreadableError as error:
            return Inspection(error=str(error))

    def _inspection(self, meme: Meme, shape: dict) -> Inspection:
        return Inspection(self.reading(meme), shape["frames"], shape["covered"], shape["sound"])

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """Keep nothing of the memes seen in this block. For a cache that is not shared."""
        try:
            with self.cache.forgetting():
                yield
        finally:
            with self._keeping:
                self._decoded.clear()

    def frames(self, meme: Meme) -> int:
        return self._shape(meme)["frames"]

    def thumbnail(self, meme: Meme) -> np.ndarray:
        return np.frombuffer(bytes.fromhex(self._shape(meme)["thumbnail"]), dtype=np.uint8)

    def reading(self, meme: Meme) -> Reading:
        if meme.text is not None:
            return Reading(meme.text)
        space = _space("text", self.reader.name, self.fingerprints["reader"])
        return Reading(**self._once(space, meme, lambda: asdict(self._read(meme))))

    def image(self, meme: Meme) -> Image:
        picture = self._picture(meme)
        # A copy, so that one expert's drawing or resizing cannot reach another.
        return (picture.key_frame() if meme.frame is None else picture.frames[meme.frame]).copy()

    def image_embeddings(self, memes: Sequence[Meme]) -> np.ndarray:
        """An animation's embedding is the mean over its distinct frames."""
        views: dict[str, tuple[Meme, int]] = {}
        keys = []
        for meme in memes:
            frames = range(self.frames(meme)) if meme.frame is None else [meme.frame]
            by_key = {f"{meme.digest()}/{frame}": (meme, frame) for frame in frames}
            views |= by_key
            keys.append(list(by_key))

        def embed(batch: Sequence[tuple[Meme, int]]) -> np.ndarray:
            frames = (self._picture(meme).frames[frame] for meme, frame in batch)
            return np.concatenate([self.encoder.embed_images(part) for part in _affordable(frames)])

        vectors = self._embed("image", views, embed)
        return _unit([np.mean([vectors[key] for key in group], axis=0) for group in keys])

    def text_embeddings(self, texts: Sequence[str]) -> np.ndarray:
        keys = [hashlib.sha256(text.encode(errors="replace")).hexdigest() for text in texts]
        wanted = dict(zip(keys, texts, strict=True))
        vectors = self._embed("text", wanted, self.encoder.embed_texts)
        return _unit([vectors[key] for key in keys])

    def recall(self, space: str, keys: Sequence[str]) -> dict[str, Any]:
        return {key: _unpacked(data) for key, data in self.cache.get(space, keys).items()}

    def remember(self, space: str, values: Mapping[str, Any]) -> None:
        self.cache.put(space, {key: _packed(value) for key, value in values.items()})

    def _embed(
        self,
        kind: str,
        wanted: Mapping[str, T],
        embed: Callable[[Sequence[T]], np.ndarray],
    ) -> dict[str, np.ndarray]:
        encoder = self.encoder
        identity = f"{self.fingerprints['encoder']}/{encoder.precision()}"
        space = _space(f"{kind}-embedding", encoder.name, identity)
        known = self.cache.get(space, wanted)
        missing = [key for key in wanted if key not in known]
        with _progress(f"Embedding {kind}s", len(missing)) as advance, self.cache.batch():
            for start in range(0, len(missing), BATCH):
                keys = missing[start : start + BATCH]
                rows = np.asarray(embed([wanted[key] for key in keys]))
                if rows.ndim != 2 or len(rows) != len(keys) or not np.isfinite(rows).all():
                    raise MemehubError(f"the encoder {encoder.name} gave unusable embeddings")
                fresh = {key: row.tobytes() for key, row in zip(keys, _unit(rows), strict=True)}
                self.cache.put(space, fresh)
                known |= fresh
                advance(len(keys))
        return {key: np.frombuffer(value, dtype="<f4") for key, value in known.items()}

    def _shape(self, meme: Meme) -> dict:
        def measure() -> dict:
            picture = self._picture(meme)
            small = picture.key_frame().resize(_THUMBNAIL, Resampling.BOX).convert("L")
            return {
                "frames": len(picture.frames),
                "covered": picture.covered,
                "sound": picture.sound,
                "thumbnail": small.tobytes().hex(),
            }

        return self._once(_OUTLINES, meme, measure)

    def _once(self, space: str, meme: Meme, compute: Callable[[], dict]) -> dict:
        key = meme.digest()
        if known := self.recall(space, [key]):
            return known[key]
        value = compute()
        self.remember(space, {key: value})
        return value

    def _read(self, meme: Meme) -> Reading:
        picture = self._picture(meme)
        frames = picture.frames
        try:
            with nullcontext() if self.reader.threadsafe else self._reading:
                readings = self.reader.read(frames)
            if len(readings) != len(frames):
                raise ValueError(f"{len(readings)} readings for {len(frames)} images")
            return _merge(readings, picture)
        except MemehubError:
            raise
        except Exception as error:
            raise UnreadableError(
                f"the reader {self.reader.name} failed: {describe(error)}"
            ) from error

    def _picture(self, meme: Meme) -> images.Picture:
        """Recent pictures are kept, so that the reader and the encoder share one decoding."""
        key = meme.digest()
        if (picture := self._decoded.get(key)) is None:
            picture = images.decode_picture(meme.read())
            with self._keeping:
                while len(self._decoded) >= 2 * BATCH or (
                    sum(kept.pixels for kept in self._decoded.values()) > _PIXELS_KEPT
                ):
                    self._decoded.popitem(last=False)
                self._decoded[key] = picture
        return picture


def _progress(description: str, memes: int) -> AbstractContextManager[Advance]:
    """A single batch is part of some larger job, which has its own bar."""
    return progress_bar(description, memes if memes > BATCH else 0)


def _packed(value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        np.save(stream := io.BytesIO(), value, allow_pickle=False)
        return stream.getvalue()
    return json.dumps(value, default=lambda array: array.tolist()).encode()  # for NumPy's numbers


def _unpacked(data: bytes) -> Any:
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return np.load(io.BytesIO(data), allow_pickle=False)
    return json.loads(data)


def _space(kind: str, component: str, fingerprint: str) -> str:
    return f"{kind}/{images.VERSION}/{component}/{fingerprint}"


def _merge(readings: Sequence[Reading], picture: images.Picture) -> Reading:
    lettering = transcript([readings[index].text for index in picture.order])
    text = "\n".join(filter(None, [lettering, picture.subtitles]))
    scores = [float(r.confidence) for r in readings if r.confidence is not None]
    unread = next((r.unread for r in readings if r.unread), None)
    return Reading(text, sum(scores) / len(scores) if scores else None, unread)


def _affordable(frames: Iterator[Image]) -> Iterator[list[Image]]:
    """Split a batch of large pictures, to bound memory."""
    part: list[Image] = []
    for frame in frames:
        part.append(frame)
        if sum(image.width * image.height for image in part) > _PIXELS_KEPT:
            yield part
            part = []
    if part:
        yield part


def _unit(rows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty((0, 0), dtype="<f4")
    matrix = np.asarray(rows, dtype="<f4")
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
