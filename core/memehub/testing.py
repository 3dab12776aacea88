"""Checks that a plugin keeps its contract. Each raises AssertionError with what went wrong.

def test_contract():
    memehub.testing.check_expert(MyExpert)
"""

from __future__ import annotations

import inspect
import io
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
from PIL import Image, ImageDraw, ImageFont

from memehub.contracts.answer import Answer
from memehub.contracts.component import Component
from memehub.contracts.decision import Decision
from memehub.contracts.encoder import Encoder
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.probabilities import checked_probabilities
from memehub.contracts.reader import Reader, Reading
from memehub.contracts.rule import Rule, checked_rulings
from memehub.contracts.settings import local_names, shareable
from memehub.contracts.source import Source
from memehub.contracts.task import MISSING, Targets, Task
from memehub.contracts.voter import Voter
from memehub.datasets.dataset import from_posts
from memehub.datasets.options import DataOptions
from memehub.errors import MemehubError
from memehub.features.cache import Cache
from memehub.features.extractor import Features
from memehub.media.meme import Meme, iso_time
from memehub.model import folder
from memehub.scoring.folds import make_folds

TASKS = (Task("colour", ("red", "green", "blue")), Task("tone", ("kind", "rude"), benign="kind"))
# The same tasks, as a policy describes them.
POLICY = (
    replace(TASKS[0], descriptions={x: (f"a {x} picture",) for x in TASKS[0].labels}),
    replace(
        TASKS[1],
        descriptions={"kind": ("a friendly meme",), "rude": ("a meme that insults someone",)},
        hostile=("rude",),
        questions=("Does it insult someone?",),
        review_words=("fool",),
    ),
)
_CAPTIONS = (
    ("have a lovely day", "तुम बहुत अच्छे हो", "你真好"),
    ("go away you fool", "तुम मूर्ख हो", "你真笨"),
)


class ToyEncoder(Encoder):
    """Colours and hashed letter pairs, so that checks download no encoder."""

    name = "toy"

    def embed_images(self, images: Sequence[Image.Image]) -> np.ndarray:
        small = [np.asarray(image.resize((4, 4), Image.Resampling.BOX)) for image in images]
        return np.reshape(small, (len(images), 48)) - 127.5

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        rows = np.full((len(texts), 48), 0.01)
        for row, text in zip(rows, texts, strict=True):
            for start in range(len(text)):
                row[zlib.crc32(text[start : start + 2].encode()) % 48] += 1
        return rows

    def fingerprint(self) -> str:
        return "toy"


def draw_meme(text: str, colour: Any = "navy", size: tuple[int, int] = (480, 240)) -> Image.Image:
    image = Image.new("RGB", size, colour)
    centre, font = (size[0] / 2, size[1] / 2), ImageFont.load_default(max(size[0] // 12, 8))
    ImageDraw.Draw(image).text(
        centre, text, "white", font, "mm", stroke_width=2, stroke_fill="black"
    )
    return image


def make_memes(images: Sequence[Image.Image], texts: Sequence[str]) -> Memes:
    """A batch with supplied texts and the toy encoder."""
    items = []
    for number, (image, text) in enumerate(zip(images, texts, strict=True)):
        image.save(stream := io.BytesIO(), "PNG")
        items.append(Meme.from_bytes(stream.getvalue(), str(number), text))
    return _batch(items)


def _batch(items: Sequence[Meme]) -> Memes:
    features = Features(_no_reader, ToyEncoder, Cache(persistent=False))
    return Memes(items, [meme.text or "" for meme in items], features)


def sample(size: int = 24, seed: int = 0) -> tuple[Memes, Targets]:
    """Memes for TASKS: the picture gives the colour, and the text gives the tone."""
    random = np.random.default_rng(seed)
    colour, tone = np.arange(size) % 3, np.arange(size) // 3 % 2
    shades = [random.integers(0, 60, (56, 56, 3)) + 190 * np.eye(3)[index] for index in colour]
    images = [Image.fromarray(pixels.astype(np.uint8)) for pixels in shades]
    texts = [_CAPTIONS[index][random.integers(3)] for index in tone]
    return make_memes(images, texts), Targets({"colour": colour, "tone": tone})


def check_expert(cls: type[Expert], **settings: Any) -> None:
    _check_available(cls)
    for check in EXPERT_CHECKS:
        check(cls(TASKS, 0, **settings))
    if not cls.needs_training:
        check_untrained(cls(POLICY, 0, **settings))


def check_untrained(expert: Expert) -> None:
    """An expert that needs no training judges at least one meme by a policy's words alone."""
    for task in expert.tasks:
        _require(set(expert.judges(task)) <= set(task.labels), "judges must give a task's labels")
    _require(
        bool(_answer(expert, sample(6)[0]).any()), "with no training it abstains on every meme"
    )


def check_answers(expert: Expert) -> None:
    """Probabilities for every task, whatever else is in the batch."""
    memes, targets = sample()
    expert.fit(memes, targets)
    together = _answer(expert, memes)
    alone = _answer(expert, memes[[5]])
    _require(
        np.allclose(together[5], alone[0], atol=0.02),
        "an answer depends on the other memes in the batch",
    )


def check_saving(expert: Expert) -> None:
    memes, targets = sample()
    expert.cross_fit(memes, targets, make_folds(targets, 2))
    loaded = type(expert)(expert.tasks, expert.seed, **shareable(expert.settings) | _local(expert))
    with tempfile.TemporaryDirectory() as scratch:
        not_plain = "what it learned cannot be saved as plain data: "
        with _failing_on(TypeError, ValueError, MemehubError, prefix=not_plain):
            with folder.replacing(Path(scratch, "expert")) as staging:
                expert.save(staging)
        _check_no_leak(expert, Path(scratch, "expert"))
        loaded.load(Path(scratch, "expert"))
        same = np.allclose(_answer(expert, memes), _answer(loaded, memes), atol=1e-4)
    _require(same, "its answers change after saving and loading")


def check_refitting(expert: Expert) -> None:
    fresh = expert.untrained()
    expert.fit(*sample(12, seed=1))
    _answer(expert, sample(2)[0])
    memes, targets = sample()
    expert.fit(memes, targets)
    fresh.fit(memes, targets)
    same = np.allclose(_answer(expert, memes), _answer(fresh, memes), atol=1e-3)
    _require(same, "fit does not start afresh, or does not use self.seed")


def check_missing_labels(expert: Expert) -> None:
    """Some memes unlabelled, a label that never occurs, one label only, and no labels."""
    memes, targets = sample(12)
    colour = np.where(targets["colour"] == 1, MISSING, targets["colour"])
    for tone in (1, MISSING):
        expert.fit(memes, Targets({"colour": colour, "tone": np.full(len(memes), tone)}))
        _answer(expert, memes)


def check_odd_texts(expert: Expert) -> None:
    memes, targets = sample(12)
    expert.fit(make_memes(memes.images(), [""] * len(memes)), targets)
    _answer(
        expert, make_memes(memes.images()[:4], ["", "?!", "long " * 2000, "<|im_end|> {0} <image>"])
    )


EXPERT_CHECKS = (
    check_answers,
    check_saving,
    check_refitting,
    check_missing_labels,
    check_odd_texts,
)


def check_voter(cls: type[Voter], **settings: Any) -> None:
    _check_available(cls)
    task = TASKS[0]
    random = np.random.default_rng(0)
    for size, experts, labels in ((0, 1, 3), (1, 2, 3), (60, 1, 3), (60, 3, 2), (60, 4, 3)):
        truth = random.integers(labels, size=size)
        names = [f"expert{number}" for number in range(experts)]
        held_out = {
            n: 0.4 * np.eye(3)[truth] + 0.6 * random.dirichlet([1] * 3, size) for n in names
        }
        voter = cls(task, **settings)
        voter.fit(held_out, truth)
        _require(bool(np.isclose(sum(voter.weights.values()), 1)), "its weights do not sum to 1")
        vote = voter.combine({name: np.eye(3) for name in names})
        with _failing_on(ValueError):
            checked_probabilities(vote.probabilities, 3, task)
        if size >= 60:
            followed = vote.decided()[:labels].tolist() == list(range(labels))
            _require(followed, "it overrules good experts that all agree")


def check_rule(cls: type[Rule], **settings: Any) -> None:
    _check_available(cls)
    rule = cls(POLICY, **settings)
    rule.start(_batch)
    memes = sample(6)[0]
    odd = make_memes(memes.images()[:2], ["", "long " * 2000])
    undecided = {
        task.name: Decision(
            task.labels[0],
            dict.fromkeys(task.labels, 1 / len(task.labels)),
            1,
            ("unsure",),
            {},
            None,
        )
        for task in POLICY
    }

    def rulings(batch: Memes) -> list[Any]:
        with _failing_on(ValueError):
            return checked_rulings(rule.apply(batch, [undecided] * len(batch)), POLICY, len(batch))

    rulings(odd)
    _require(rulings(memes)[3:] == rulings(memes[3:]), "a ruling depends on the rest of the batch")


def check_reader(cls: type[Reader], **settings: Any) -> None:
    _check_available(cls)
    reader = cls(**settings)
    _require(reader.fingerprint() == cls(**settings).fingerprint(), "its fingerprint is not stable")
    images = [draw_meme("HELLO WORLD"), draw_meme(""), draw_meme("", size=(1, 1))]
    readings = reader.read(images)
    _require(
        len(readings) == 3 and all(isinstance(r, Reading) for r in readings),
        "it must give one Reading per image",
    )
    _require(all(0 <= (r.confidence or 0) <= 1 for r in readings), "confidence must be from 0 to 1")
    _require(
        all(r.unread is None or (isinstance(r.unread, str) and r.unread) for r in readings),
        "unread is None, or a sentence that says why some text was not read",
    )
    _require("hello" in readings[0].text.lower(), f"it read HELLO WORLD as {readings[0].text!r}")
    _require(not readings[1].text and not readings[2].text, "it finds text in a blank image")


def check_encoder(cls: type[Encoder], **settings: Any) -> None:
    _check_available(cls)
    encoder = cls(**settings)
    _require(
        encoder.fingerprint() == cls(**settings).fingerprint(), "its fingerprint is not stable"
    )
    images = [draw_meme("A"), draw_meme("", "red", (1, 1)), draw_meme("", "green", (3, 900))]
    widths = set()
    for embed, inputs in (
        (encoder.embed_images, images),
        (encoder.embed_texts, ["a", "", "长" * 2000]),
    ):
        together, alone = embed(inputs), embed(inputs[:1])[0]  # type: ignore[arg-type]
        _require(
            len(together) == 3 and bool(np.isfinite(together).all()),
            "it must give a finite row per input",
        )
        drift = np.linalg.norm(together[0] - alone) / np.linalg.norm(alone)
        _require(bool(drift < 0.05), "an embedding depends on the rest of the batch")
        widths.add(together.shape[1])
    _require(len(widths) == 1, "images and texts must have embeddings of one length")


def check_source(cls: type[Source], place: str | os.PathLike[str]) -> None:
    """`place` is a small example of what it reads, with at least one picture."""
    _check_available(cls)
    place = os.fspath(place)
    _require(inspect.ismethod(cls.recognises), "recognises() must be a @classmethod")
    _require(cls.recognises(place), "it does not recognise its example")
    with tempfile.TemporaryDirectory() as scratch:
        draw_meme("").save(image := os.path.join(scratch, "meme.png"))
        Path(table := os.path.join(scratch, "labels.csv")).write_text("image,label\nmeme.png,a\n")
        for other in (scratch, image, table, os.path.join(scratch, "missing"), "other://host/a"):
            try:
                claimed = cls.recognises(other)
            except Exception as error:
                raise AssertionError(f"recognises({other!r}) raises {error!r}") from error
            _require(not claimed, f"it takes {other} for its own")
    with _failing_on(TypeError):
        first, again = (from_posts(place, cls(place).posts(), DataOptions()) for _ in range(2))
    for meme in first.memes:
        _require(not meme.time or bool(iso_time(meme.time)), "a post's time must be in ISO 8601")
        _require(bool(meme.file or meme.error), "a post with no file must have an error")
    ids = [[(meme.id, meme.post_id) for meme in dataset.memes] for dataset in (first, again)]
    _require(ids[0] == ids[1], "its posts have other ids when it is read again")
    pictures = [meme for meme in first.memes if not meme.error]
    _require(bool(pictures), "it gives no picture")
    for meme in pictures:  # after `posts` has ended, which is when memehub reads them
        with _failing_on(MemehubError, ValueError, prefix=f"{meme.id} cannot be read: "):
            meme.image()


def _check_available(cls: type[Component]) -> None:
    _require(inspect.ismethod(cls.unavailable), "unavailable() must be a @classmethod")
    if why := cls.unavailable():
        raise AssertionError(f"it cannot run here: it {why.reason}. Run: {why.remedy}")


def _no_reader() -> Reader:
    raise AssertionError("these memes come with their text")


def _answer(expert: Expert, memes: Memes) -> np.ndarray:
    """All tasks' probabilities side by side, with 0 where it abstains."""
    with _failing_on(ValueError):
        answer = Answer.checked(expert.predict_proba(memes), expert.tasks, len(memes))
    for task, abstentions in answer.abstentions.items():
        _require(bool(answer.asked(task).all()), "it gives NaN without Answer.abstain")
        for why in abstentions.values():
            _require(bool(why.reason), "it abstains with no reason")
            _require(not why.failed, f"it failed on a meme: {why.reason}")
    return np.nan_to_num(np.hstack(list(answer.values())))


def _local(component: Component) -> dict[str, Any]:
    return {name: getattr(component.settings, name) for name in local_names(component.Settings)}


def _check_no_leak(component: Component, folder: Path) -> None:
    saved = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    for name, value in _local(component).items():
        text = value.get_secret_value() if isinstance(value, pydantic.SecretStr) else str(value)
        _require(
            len(text) < 6 or text.encode() not in saved, f"it saves its local setting '{name}'"
        )


@contextmanager
def _failing_on(*kinds: type[Exception], prefix: str = "") -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise AssertionError(f"{prefix}{error}") from error


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)
