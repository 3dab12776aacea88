import io
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from helpers import ROOT, labelled_folder, read_csv, rows, run
from memehub.cli import main

TEXTS = ["=1+1", "@SUM(A1)", "तुम अच्छे हो 你好", "[red]x[/] \x1b[2J \u2028 end"]


@pytest.fixture
def memes():
    table = [["image", "text"], *([f"{n}.png", text] for n, text in enumerate(TEXTS))]
    return labelled_folder("in", len(TEXTS), table=table)


def test_jsonl_keeps_text_exactly(memes, model):
    assert [row["text"] for row in rows(run("classify", memes, "--model", model))] == TEXTS


def test_csv_is_marked_for_excel_and_holds_no_formula(memes, model):
    run("classify", memes, "--model", model, "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row[4] for row in read_csv("out.csv")[1:4]] == ["'=1+1", "'@SUM(A1)", TEXTS[2]]


def test_xlsx_cells_are_strings(memes, model):
    run("classify", memes, "--model", model, "-o", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["E"][1:4]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in TEXTS[:3]]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("options", [[], ["--explain"]])
def test_the_terminal_shows_who_posted(memes, model, monkeypatch, options):
    (memes / "labels.csv").write_text("image,text,author\n0.png,hi,[b]ann\nlost.png,hi,bob\n")
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    with pytest.raises(SystemExit):
        main(["classify", "in/labels.csv", "--model", str(model), *options])
    assert "[b]ann" in screen.getvalue() and "bob" in screen.getvalue()


def test_the_terminal_obeys_nothing(memes, model, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    main(["classify", str(memes), "--model", str(model)], standalone_mode=False)
    assert "[red]x[/] \\x1b[2J" in screen.getvalue()


@pytest.mark.parametrize("source", ["in", "in/labels.csv"])
def test_an_input_is_never_overwritten(memes, model, source):
    before = Path("in/labels.csv").read_bytes()
    run("classify", source, "--model", model, "-o", "in/../in/labels.csv", code=2)
    assert Path("in/labels.csv").read_bytes() == before


def test_tables_give_harm(memes, sure_model):
    run("classify", memes, "--model", sure_model, "-o", "out.csv")
    header, first, *_ = read_csv("out.csv")
    row = dict(zip(header, first, strict=True))
    assert row["harm"] == row["tone.harm"] == row["tone.p(rude)"]


@pytest.mark.slow
@pytest.mark.parametrize("output", [["-o", "out.xlsx"], []])
def test_a_full_disk_gives_a_message(memes, model, output):
    script = (
        "import resource, signal, helpers, memehub.testing\n"
        "memehub.register(helpers.as_plugin('toy', encoders=[memehub.testing.ToyEncoder]))\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (5500, 5500))\n"
        "helpers.main()"
    )
    command = [
        sys.executable,
        "-B",  # or the limit would leave bytecode files cut short
        "-c",
        script,
        "classify",
        memes,
        "--model",
        model,
        "--tasks=tone",
        *output,
    ]
    Path("stdout").write_bytes(bytes(5400))
    with open("stdout", "a") as stdout:
        environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
        done = subprocess.run(
            command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment, timeout=120
        )
    assert done.returncode == 1 and "cannot write" in done.stderr and "Traceback" not in done.stderr
