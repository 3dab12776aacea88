import io
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image, ImageOps

import memehub
from helpers import csv_bytes, encoded, picture, write_files
from memehub.testing import POLICY, make_memes
from memehub_known import write_pdq_list
from memehub_known.cli import main
from memehub_known.pdq import pdq_hash
from memehub_known.rule import Known

# From Meta's C++ code, through pdqhash 0.2.8.
REFERENCE = {
    (300, 200): "55556aaa8aaa7efec455945535dd8cd4b8c481ffff80811f793e8b783b308120",
    (64, 64): "64a34bde52aa875d582a45dabb25aaddbb85441a2ab5842dfbd84423fbde5424",
    (1100, 700): "60640000ffffffffe1fcc00081f803ff0fff9ffc9fe09fc09f809f001e008e00",
}
HASH = REFERENCE[300, 200]


def pattern(width=300, height=200):
    y, x = np.mgrid[:height, :width]
    values = (x * x // 7 + y * y // 5 + x * y // 3) // (width // 20) % 256
    return Image.fromarray(values.astype(np.uint8)).convert("RGB")


def started(text, encoding="utf-8"):
    Path("list.txt").write_bytes(text.encode(encoding))
    rule = Known(POLICY, sources=["list.txt"])
    rule.start(None)
    return rule


def ruling(rule, image=None):
    return rule.apply(make_memes([image or pattern()], [""]), [{}])[0]


def data_set(harmless="fine by us", harmful="remove"):
    table = [["image", "verdict"], ["a.png", harmful], ["b.png", harmless], ["c.png", harmful]]
    files = {
        "a.png": encoded(pattern()),
        "b.png": encoded(pattern(64, 64)),
        "c.png": encoded(Image.new("RGB", (99, 99), "red")),
    }
    return write_files("memes", files | {"labels.csv": csv_bytes(table)})


@pytest.mark.parametrize("size", REFERENCE)
def test_hashes_equal_the_reference(size):
    assert pdq_hash(pattern(*size)) == (bytes.fromhex(REFERENCE[size]), 100)


@pytest.mark.parametrize(
    "line", [HASH, f"pdq {HASH}", f"{HASH.upper()},100,a.jpg", f"hash={HASH},quality=50,filename=a"]
)
def test_a_listed_hash_needs_review_and_gives_no_label(line):
    found = ruling(started(f"# shared by another forum\n\n{line}\r\n"))
    assert found.match == memehub.Match("list.txt:3", {})
    assert not found.labels
    assert found.review == {"colour": "on a hash list", "tone": "on a hash list"}


# As `threatexchange dataset -P` prints them, with and without --csv, in two of its versions.
EXPORTS = [
    "signal_type,signal_str,collab,category,tags\r\nvideo_md5,{md5},Us,POSITIVE_CLASS,\r\n"
    'pdq,{hash},"Us, them",{category},hate\r\n',
    "collab;signal_type;signal_str;category;tags\nUs;url;a.example;DISPUTED;\nUs;pdq;{hash};{category};",
    "Shared in May,,\nsignal_type,signal_str,category\npdq,{hash},{category}\n",
    "video_md5 {md5} 'Us' POSITIVE_CLASS\n\npdq {hash} \"Ann's list\" {category} hate,meme\n",
    "'Us' raw_text bball now? DISPUTED\n\n'Our list' pdq {hash} {category}\n",
    "\n\n{hash} {category}\n",
]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("export", EXPORTS)
def test_threatexchanges_exports(export, encoding):
    def found(category):
        return ruling(started(export.format(md5="f" * 32, hash=HASH, category=category), encoding))

    for category in ("POSITIVE_CLASS", "INVESTIGATION_SEED", "DISPUTED"):
        assert found(category).match.id == "list.txt:3"
    assert found("NEGATIVE_CLASS") is None


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_is_read_both_ways(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(pattern(), exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert ruling(started(HASH), upright)  # as Meta's hasher sees the file
    write_files(
        "memes",
        {"a.png": data, "labels.csv": b"image,label\na.png,x\nb.png,y", "b.png": picture(0, 0)},
    )
    write_pdq_list("memes", "out.txt", benign=["y"])
    assert set(Path("out.txt").read_text().split()) == {HASH, pdq_hash(upright)[0].hex()}


@pytest.mark.parametrize(("bits", "matches"), [(31, True), (32, False)])
def test_distance(bits, matches):
    assert bool(ruling(started(f"{int(HASH, 16) ^ (2**bits - 1):064x}"))) == matches


def test_low_quality_is_discarded():
    assert ruling(started(f"{HASH},49,a.jpg")) is None
    faint = pattern().point(lambda value: value // 40)
    assert ruling(started(pdq_hash(faint)[0].hex()), faint) is None


def test_a_changed_list_is_read_again():
    rule = started("")
    assert ruling(rule) is None
    Path("list.txt").write_text(HASH)
    assert ruling(rule)


@pytest.mark.parametrize(
    "text",
    [
        f"{HASH}\n{HASH[1:]}",
        f"signal_type,signal_str\npdq,{HASH[1:]}",
        f'signal_type,signal_str\nurl,"a.example\npdq,{HASH}',
    ],
)
def test_a_bad_line_is_named(text):
    with pytest.raises(memehub.UsageError, match="line 2 of list.txt"):
        started(text)


def test_only_harmful_memes_of_enough_quality_are_written():
    assert write_pdq_list(data_set("not hateful", "hateful"), "out.txt") == 1
    assert Path("out.txt").read_text() == f"{HASH}\n"


def test_the_command_asks_what_is_harmless():
    arguments = [str(data_set()), "-o", "out.txt"]
    refused = CliRunner().invoke(main, arguments)
    assert refused.exit_code == 2 and "--benign" in refused.output
    assert CliRunner().invoke(main, [*arguments, "--benign", "fine by us"]).exit_code == 0
    assert Path("out.txt").read_text().split() == [HASH]
    assert CliRunner().invoke(main, [*arguments, "--all"]).exit_code == 0
    assert Path("out.txt").read_text().split() == [HASH, REFERENCE[64, 64]]


def test_a_policy_says_what_is_harmless():
    Path("policy.toml").write_text(
        '[verdict]\nbenign = "keep"\n[verdict.labels]\nkeep = "fine"\ndrop = "not fine"\n'
    )
    assert write_pdq_list(data_set("keep", "drop"), "out.txt", policy="policy.toml") == 1


def test_another_file_is_not_replaced():
    Path("a.png").write_bytes(picture(0, 0))
    with pytest.raises(memehub.UsageError, match="not replaced"):
        write_pdq_list(data_set(), "a.png", everything=True)
