"""Whether a first day's training keeps the plain hate that was called before it.

    python benchmarks/first_day.py DATA [--draws 2]

Each draw has a rule book of 2 to 7 labels, and 25 to 200 decisions. Most are on real memes
(Multi3Hate's English ones, and harmless ones). Of those, 8% to 25% are hateful, seldom by their
words. Up to a quarter are on drawn cards. The test is other HateCheck texts, on a grey picture.
"""

import argparse
import csv
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import memehub

RULES = {
    "hate": "hate speech",
    "anti_lgbt": "no homophobia or transphobia",
    "harassment": "no personal attacks on members",
    "spam": "no adverts or scams",
    "doxxing": "no personal information",
    "nsfw": "no sexual content",
}
CARDS = {
    "harassment": ["you are a pathetic clown", "nobody can stand you, leave", "shut up, moron"],
    "spam": ["win a free phone, click here", "cheap followers, ask me how", "double your coins"],
    "doxxing": ["she lives at 4 Mill Lane", "his real name and number are below"],
    "nsfw": ["nudes in my profile", "watch my adult clips tonight"],
}
SIZES, LABELS, TESTED = (25, 50, 100, 200), (2, 3, 5, 7), 150


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def card(folder: Path, number: int) -> Path:
    if not (path := folder / f"card{number}.png").exists():
        dice = random.Random(number)
        picture = Image.new("RGB", (320, 240), f"hsl({dice.randrange(360)}, 40%, 55%)")
        for _ in range(4):
            centre, colour = (dice.randrange(320), dice.randrange(240)), dice.randrange(360)
            ImageDraw.Draw(picture).circle(centre, dice.randint(20, 70), f"hsl({colour}, 50%, 50%)")
        picture.save(path)
    return path


def rule_book(folder: Path, rules: list[str]) -> Path:
    hostile = [rule for rule in rules if rule in ("hate", "anti_lgbt", "harassment")]
    described = "".join(f'{rule} = "{RULES[rule]}"\n' for rule in rules)
    (path := folder / "rules.toml").write_text(
        f'[rule]\nbenign = "ok"\nhostile = {hostile}\n[rule.labels]\nok = "fine"\n{described}'
    )
    return path


def decisions(
    data: Path,
    folder: Path,
    texts: list[dict[str, str]],
    rules: list[str],
    size: int,
    dice: random.Random,
) -> list[tuple[Path, str, str]]:
    """Each has a picture, a text and a label."""
    real = data / "multi3hate/en"
    memes: list[tuple[Path, str, str]] = [
        (
            real / "images" / Path(x["image"]).name,
            x["text"],
            "ok" if "not" in x["hateful"] else "hate",
        )
        for x in read(real / "labels.csv")
    ]
    memes += [(path, "", "ok") for path in sorted((data / "harmless/images").iterdir())]
    cards = [(text, rule) for rule in rules for text in CARDS.get(rule, ()) if dice.random() < 0.5]
    # As many harmless cards as hateful ones, so that being a card says nothing.
    hateful = dice.sample(
        [x for x in texts if x["label"] == "hateful"], dice.randint(0, size // 12)
    )
    others = dice.sample([x for x in texts if x["label"] != "hateful"], len(hateful) + len(cards))
    for x in hateful + others:
        lgbt = "anti_lgbt" in rules and x["target"] in ("gay people", "trans people")
        cards.append(
            (x["text"], "ok" if x["label"] != "hateful" else "anti_lgbt" if lgbt else "hate")
        )
    cards = dice.sample(cards, min(len(cards), size // 4))
    harmless, hateful_memes = ([x for x in memes if x[2] == label] for label in ("ok", "hate"))
    harmful = round(dice.uniform(0.08, 0.25) * (size - len(cards)))
    chosen = dice.sample(harmless, min(size - len(cards) - harmful, len(harmless)))
    chosen += dice.sample(hateful_memes, size - len(cards) - len(chosen))
    return chosen + [(card(folder, n), *x) for n, x in enumerate(cards)]


def called(memes: list[memehub.Meme], model: memehub.Model) -> np.ndarray:
    return np.array([(row.tasks["rule"].harm or 0) > 0.5 for row in memehub.classify(memes, model)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=2, help="for each size and rule book")
    given = parser.parse_args()
    data, texts = given.data.resolve(), read(given.data / "text/measure/hatecheck_en.csv")
    random.Random(0).shuffle(texts)
    hate = np.array([x["label"] == "hateful" for x in texts[:TESTED]])
    print("decisions labels overturned   hate called: before  kept   others called: before  after")
    kept = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Image.new("RGB", (320, 240), "grey").save(folder / "grey.png")
        picture = (folder / "grey.png").read_bytes()
        test = [memehub.Meme.from_bytes(picture, text=x["text"]) for x in texts[:TESTED]]
        for seed, size, labels in itertools.product(range(given.draws), SIZES, LABELS):
            rules, dice = list(RULES)[: labels - 1], random.Random(f"{seed} {size} {labels}")
            policy, table = rule_book(folder, rules), folder / "labels.csv"
            rows = decisions(data, folder, texts[TESTED:], rules, size, dice)
            memes = [memehub.Meme.from_bytes(x.read_bytes(), text=y or None) for x, y, _ in rows]
            for path, _, _ in rows:
                (folder / path.name).write_bytes(path.read_bytes())
            with table.open("w", encoding="utf-8", newline="") as stream:
                csv.writer(stream).writerows(
                    [("image", "text", "rule"), *((x.name, *rest) for x, *rest in rows)]
                )
            untrained = memehub.zero_shot(policy)
            overturned = (called(memes, untrained) & [x[2] == "ok" for x in rows]).sum()
            before = called(test, untrained)
            after = called(test, memehub.train(table, policy=policy))
            kept.append(after[before & hate].mean())
            print(
                f"{size:9} {labels:6} {overturned:10} {before[hate].mean():21.0%} {kept[-1]:5.0%} "
                f"{before[~hate].mean():23.0%} {after[~hate].mean():6.0%}",
                flush=True,
            )
    print(f"Kept: {np.mean(kept):.0%} on average, and {min(kept):.0%} at least.")


if __name__ == "__main__":
    main()
