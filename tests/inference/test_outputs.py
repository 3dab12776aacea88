import io
import sys
from pathlib import Path

import openpyxl
import pytest

from helpers import labelled_folder, read_csv, rows, run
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


def test_the_terminal_obeys_nothing(memes, model, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    main(["classify", str(memes), "--model", str(model)], standalone_mode=False)
    assert "[red]x[/] \\x1b[2J" in screen.getvalue()


@pytest.mark.parametrize("source", ["in", "in/labels.csv"])
def test_an_input_is_never_overwritten(memes, model, source):
    before = Path("in/labels.csv").read_bytes()
    run("classify", source, "--model", model, "-o", "in/../in/labels.csv", code=2)
    assert Path("in/labels.csv").read_bytes() == before
