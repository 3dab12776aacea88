"""Result files, in which meme text stays text and a half-written file never has the real name."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any

from memehub.errors import MissingComponentError, UsageError
from memehub.runtime.files import atomic_write
from memehub.runtime.install import install_hint

FORMATS = (".jsonl", ".csv", ".tsv", ".xlsx", ".parquet")
_PARQUET_ROWS = 10_000
_EXCEL_ROWS = 2**20
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Ids and labels such as -1 must reach a scorer unchanged, and can call nothing.
_INERT = re.compile(r"[+-][\w.-]*")
# JSON leaves these raw, but terminals obey them or line readers split at them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def check_output(
    path: Path, inputs: Iterable[str | Path], formats: Sequence[str] = FORMATS
) -> None:
    if path.suffix.lower() not in formats:
        raise UsageError(f"cannot tell the format of {path}. End it in {', '.join(formats)}.")
    if path.suffix.lower() == ".parquet" and not find_spec("pyarrow"):
        raise MissingComponentError(f"Parquet needs pyarrow. Run: {install_hint('ray')}")
    if path.is_dir():
        raise UsageError(f"{path} is a folder")
    if path.exists() and any(os.path.exists(x) and path.samefile(x) for x in inputs):
        raise UsageError(f"{path} is one of the inputs. Choose another name for the output.")


def json_line(record: dict[str, Any]) -> str:
    text = json.dumps(record, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def write_records(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(map(json_line, records))


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    mark: bool = True,
    kinds: Sequence[type] = (),
) -> None:
    """`mark` is the byte-order mark, without which Excel garbles Hindi and Chinese in a CSV.

    `kinds` are the columns' types, where not all are text.
    """
    if path.suffix.lower() == ".jsonl":
        write_records(path, (dict(zip(header, row, strict=True)) for row in rows))
        return
    with atomic_write(path) as partial:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(partial, header, rows)
            return
        if path.suffix.lower() == ".parquet":
            _write_parquet(partial, header, rows, kinds or [str] * len(header))
            return
        encoding = "utf-8-sig" if mark else "utf-8"
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream:
            _write_csv(stream, header, rows, "\t" if path.suffix.lower() == ".tsv" else ",")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """What `write_table` would write, for a download."""
    _write_csv(stream := io.StringIO(newline=""), header, rows, ",")
    return stream.getvalue().encode("utf-8-sig", "backslashreplace")


def _write_csv(stream: Any, header: Sequence[str], rows: Iterable[Sequence[Any]], gap: str) -> None:
    csv.writer(stream, delimiter=gap).writerows(map(_defused, x) for x in chain([header], rows))


def _defused(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _is_risky(cell) else cell


def without_guard(cell: str) -> str:
    """The text that was written to this cell of a CSV."""
    return cell[1:] if cell.startswith("'") and _is_risky(cell) else cell


def _is_risky(cell: str) -> bool:
    """Also a text that only looks guarded, which would otherwise lose its own apostrophe."""
    text = cell.lstrip("'")
    return bool(_FORMULA.match(text)) and not _INERT.fullmatch(text)


def _write_parquet(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]], kinds: Sequence[type]
) -> None:
    import pyarrow
    from pyarrow import parquet

    types = {str: pyarrow.string(), bool: pyarrow.bool_(), float: pyarrow.float64()}
    schema = pyarrow.schema([(name, types[kind]) for name, kind in zip(header, kinds, strict=True)])
    stream = ([_unicode(x) if isinstance(x, str) else x for x in row] for row in rows)
    with parquet.ParquetWriter(path, schema) as writer:
        while part := list(islice(stream, _PARQUET_ROWS)):
            writer.write(pyarrow.table(list(map(list, zip(*part, strict=True))), schema=schema))


def _unicode(text: str) -> str:
    """A file's name can hold bytes that are no text."""
    return text.encode(errors="backslashreplace").decode()


def _write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    import xlsxwriter

    # Zipped in memory: on a full disk, XlsxWriter leaves a ZIP open that fails again at exit.
    packed = io.BytesIO()
    book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": path.parent})
    sheet = book.add_worksheet("memehub")
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(header) - 1, 18)
    for number, row in enumerate(chain([header], rows)):
        if number == _EXCEL_ROWS:
            raise UsageError("a workbook cannot hold this many rows. Write .csv or .jsonl.")
        for column, cell in enumerate(row):
            if isinstance(cell, str):
                # Plain `write` would take some strings for formulas or links.
                sheet.write_string(number, column, _unicode(cell))
            elif cell is not None:
                sheet.write(number, column, cell)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        # Its traceback would keep that ZIP until after the buffer is closed.
        raise error.args[0].with_traceback(None) from None
    path.write_bytes(packed.getbuffer())
