"""Each format of table as numbered rows of text."""

from __future__ import annotations

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import webencodings

from memehub import limits
from memehub.datasets.formats import json_tables, label_studio
from memehub.datasets.formats.writers import without_guard
from memehub.errors import UnreadableError
from memehub.media.files import File, ZipMember, find_encoding, is_plainly_utf8
from memehub.runtime.install import install_hint

Line = tuple[int, list[str]]

RARE_SUFFIXES = frozenset({".json", ".parquet", ".xls", ".ods"})
SUFFIXES = RARE_SUFFIXES.union({".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".ndjson"})
_SEPARATORS = ",\t;|"
_SAMPLE_ROWS = 100

# A long cell fails its own row later; the file's size is already bounded.
csv.field_size_limit(limits.TABLE_BYTES)


def read_sheets(file: File, encoding: str) -> dict[str, list[Line]]:
    """The rows that are not empty, by sheet name. Only a workbook's sheets have names."""
    data = file.read(limits.TABLE_BYTES)
    suffix = file.name.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(data)
    if suffix in (".xls", ".ods"):
        return _other_workbook(data)
    if suffix == ".parquet":
        return {"": _parquet(data)}
    # One --encoding serves a ZIP's names and its tables, though only the names may need it.
    if encoding != "utf-8" and is_plainly_utf8(data, accents=isinstance(file, ZipMember)):
        encoding = "utf-8"
    try:
        text, _ = webencodings.decode(data, find_encoding(encoding), errors="strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(
            f"line {line} is not {encoding} text. Save the file as UTF-8, "
            "or name its encoding, as in --encoding windows-1252"
        ) from error
    if "\0" in text:
        raise UnreadableError("it is not plain text. Save it as UTF-8 CSV, or give --encoding")
    if suffix == ".json":
        return {"": _records(json_tables.records(text))}
    return {
        "": _records(json_tables.lines(text))
        if suffix in (".jsonl", ".ndjson")
        else _separated(text)
    }


def _bounded(lines: Iterable[Line]) -> list[Line]:
    kept = []
    cells = 0
    for number, row in lines:
        while row and not row[-1].strip():
            row.pop()
        cells += len(row)
        if row:
            kept.append((number, row))
        _check_size(len(kept) - 1, len(row), cells)
    return kept


def _check_size(rows: int, columns: int, cells: int) -> None:
    for size, limit, unit in (
        (rows, limits.TABLE_ROWS, "rows"),
        (columns, limits.TABLE_COLUMNS, "columns"),
        (cells, limits.TABLE_CELLS, "cells"),
    ):
        if size > limit:
            raise UnreadableError(f"it is over the limit of {limit:,} {unit}")


def _separated(text: str) -> list[Line]:
    if hint := re.match(r'"?sep=(.)"?[^\r\n]*', text):  # Excel's way to name the separator
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda s: _regularity(text[: limits.MIB], s))
    try:
        return _bounded(_parse(text, separator, strict=True))
    except csv.Error as error:
        if separator == "\t":
            # Many programs write tab-separated text with no quoting at all.
            plain = list(_parse(text, separator, quoting=csv.QUOTE_NONE))
            if len({len(row) for _, row in plain if row}) == 1:
                return _bounded(plain)
        raise UnreadableError(str(error)) from error


def _parse(text: str, separator: str, **dialect: Any) -> Iterator[Line]:
    # Checked first, because the parser would build the whole row.
    if crowded := re.search(rf"{re.escape(separator)}{{{limits.TEXT_CHARACTERS}}}", text):
        _check_size(0, len(crowded[0]), 0)
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, **dialect)
    start = 1
    try:
        for row in reader:
            yield start, list(map(without_guard, row))
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(
            f"the row on line {start} has a stray or unclosed quotation mark. "
            'Put the cell in quotes and double each " inside it'
        ) from error


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of cells."""
    rows = islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def _records(numbered: Iterable[tuple[int, Any]]) -> list[Line]:
    columns: dict[str, None] = {}
    records = []
    for number, record in numbered:
        if not isinstance(record, dict):
            raise UnreadableError(f"line {number} is not a JSON object")
        if label_studio.is_task(record):
            record = label_studio.flattened(record)
        columns |= dict.fromkeys(record)
        records.append((number, record))
        _check_size(len(records), len(columns), len(records) * len(columns))
    rows = [(number, [_cell(record.get(name)) for name in columns]) for number, record in records]
    return _bounded([(0, list(columns)), *rows])


def _workbook(data: bytes) -> dict[str, list[Line]]:
    import openpyxl

    try:
        _check_unpacked(sum(x.file_size for x in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _bounded(_sheet_rows(sheet)) for sheet in visible}
    except UnreadableError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise UnreadableError(
            "it is damaged, protected by a password, or not an XLSX workbook"
        ) from error


def _other_workbook(data: bytes) -> dict[str, list[Line]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(io.BytesIO(data)) and data.startswith(b"PK"):
            _check_unpacked(sum(x.file_size for x in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
        sheets = {}
        for name in visible:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            _check_size(sheet.height - 1, sheet.width, sheet.height * sheet.width)
            rows = enumerate(sheet.to_python(), 1)
            sheets[sheet.name] = _bounded((number, list(map(_cell, row))) for number, row in rows)
        return sheets
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableError(
            "it is damaged, protected by a password, or not a workbook"
        ) from error


def _parquet(data: bytes) -> list[Line]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise UnreadableError(f"Parquet needs pyarrow. Run: {install_hint('ray')}") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        _check_size(rows, columns, rows * columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_unpacked(sum(group.total_byte_size for group in groups))
        batches = (batch.to_pylist() for batch in file.iter_batches(1000))
        return _records(enumerate(chain.from_iterable(batches), 1))
    except (pyarrow.ArrowException, OSError) as error:
        raise UnreadableError("it is damaged, or not a Parquet file") from error


def _check_unpacked(size: int) -> None:
    if size > limits.TABLE_BYTES:
        raise UnreadableError(
            f"it unpacks to over the limit of {limits.TABLE_BYTES // limits.MIB} MiB"
        )


def _sheet_rows(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs record the wrong size
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        _check_size(number - 2**20 + limits.TABLE_ROWS, 0, 0)  # Excel's own last row
        yield number, [_cell(value) for value in row]


def _cell(value: object) -> str:
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dict) and "path" in value:  # Hugging Face's image column
        return _cell(value["path"])
    if isinstance(value, list) and len(value) == 1:
        return _cell(value[0])
    if isinstance(value, str):
        # Excel's escape for a carriage return, and halves of emoji that JSON can hold.
        return value.replace("_x000D_", "").encode(errors="replace").decode()
    return (
        json.dumps(value, default=str, ensure_ascii=False)
        if isinstance(value, list | dict)
        else str(value)
    )
