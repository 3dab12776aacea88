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
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import webencodings

from memehub import limits
from memehub.datasets import names
from memehub.datasets.formats import label_studio
from memehub.datasets.formats.writers import without_guard
from memehub.errors import UnreadableError
from memehub.media.files import File, ZipMember, find_encoding, is_plainly_utf8
from memehub.media.images import is_meme_name
from memehub.runtime.install import install_hint

Line = tuple[int, list[str]]

RARE_SUFFIXES = frozenset({".json", ".parquet", ".xls", ".ods"})
WORKBOOKS = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
SUFFIXES = RARE_SUFFIXES | WORKBOOKS | {".csv", ".tsv", ".jsonl", ".ndjson"}
_SEPARATORS = ",\t;|"
_SAMPLE_ROWS = 100
_LINE_END = re.compile(r"\r\n?|\n")

# A long cell fails its own row later; the file's size is already bounded.
csv.field_size_limit(limits.TABLE_BYTES)


class NotATableError(UnreadableError):
    """The file is sound, but about something else."""


def read_sheets(file: File, encoding: str) -> dict[str, list[Line]]:
    """The rows that are not empty, by sheet name. Only a workbook's sheets have names."""
    data = file.read(limits.TABLE_BYTES)
    suffix = file.name.suffix.lower()
    if suffix in WORKBOOKS:
        return _workbook(data, suffix)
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
    if suffix in (".json", ".jsonl", ".ndjson"):
        is_whole = suffix == ".json" or text.lstrip().startswith("[")
        return {"": _records(_json(text) if is_whole else _json_lines(text))}
    return {"": _separated(text)}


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
        lines = _bounded(_parse(text, separator, strict=True))
        _refuse_merged_rows(lines, separator)
        return lines
    except csv.Error as error:
        if separator == "\t":
            # Many programs write tab-separated text with no quoting at all.
            plain = list(_parse(text, separator, quoting=csv.QUOTE_NONE))
            if len({len(row) for _, row in plain if row[1:]}) == 1:
                return _bounded(plain)
        raise UnreadableError(
            f"the row on line {error} has a stray or unclosed quotation mark. "
            'Put the cell in quotes and double each " inside it'
        ) from error


def _refuse_merged_rows(lines: list[Line], separator: str) -> None:
    """Two stray quotation marks make one cell of the rows between them, which is sound CSV."""
    spanning = {n: parts for n, row in lines if (parts := _LINE_END.split(separator.join(row)))[1:]}
    if not spanning:
        return
    whole = [row for number, row in lines[:_SAMPLE_ROWS] if number not in spanning]
    shapes = {(place, _shape(cell)) for row in whole for place, cell in enumerate(row) if cell}
    widths = {len(row) for row in whole if row[1:]}

    def is_row(cells: list[str]) -> bool:
        # A line of a meme's text often holds commas, so there its cells must be like their columns.
        alike = [
            _shape(cell) for place, cell in enumerate(cells) if (place, _shape(cell)) in shapes
        ]
        return len(cells) in widths and (separator == "\t" or len(alike) > 1 or "file" in alike)

    for number, parts in spanning.items():
        if sum(is_row(part.split(separator)) for part in parts) > max(1, len(parts) / 2):
            raise csv.Error(number)


def _shape(cell: str) -> str:
    return "file" if is_meme_name(cell) else re.sub(r"\d+", "0", cell.strip())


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
        raise csv.Error(start) from error


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of cells."""
    rows = islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def _json(text: str) -> Iterable[tuple[int, Any]]:
    """An object for each row, with its number."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data"):
            return _json_lines(text)
        raise UnreadableError(f"it is not JSON ({error})") from error
    rows = _json_rows(value) if isinstance(value, dict) else value
    if not (rows and isinstance(rows, list) and isinstance(rows[0], dict)):
        raise NotATableError("it is not a list of objects, with one for each meme")
    return enumerate(rows, 1)


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                raise UnreadableError(f"line {number} is not JSON ({error})") from error


def _json_rows(table: dict[str, Any]) -> list[Any]:
    """The usual ways to write a table as one object."""
    parts = list(table.values())
    lists = {
        key: rows for key, rows in table.items() if rows and _all(list, [rows]) and _all(dict, rows)
    }
    if len(lists) == 1:
        return next(iter(lists.values()))
    if lists and all(map(names.split_named, lists)):
        return [row | {"split": split} for split, rows in lists.items() for row in rows]
    if _all(list, [table.get("columns"), table.get("data")]) and _all(list, table["data"]):
        return [dict(zip(map(str, table["columns"]), row, strict=False)) for row in table["data"]]
    by_column = any(names.key(key) in names.ID_HEADERS | names.IMAGE_HEADERS for key in table)
    if by_column and _all(list, parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(table, row, strict=True)) for row in zip(*parts, strict=True)]
    if by_column and _all(dict, parts):
        return [{name: cells.get(row) for name, cells in table.items()} for row in parts[0]]
    if _all(dict, parts):
        return [{"id": key} | row for key, row in table.items()]
    if _all(str | int, parts):
        return [{"id": key, "label": label} for key, label in table.items()]
    return []


def _all(kind: Any, values: list[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)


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
    return _bounded([(0, list(map(_cell, columns))), *rows])


def _workbook(data: bytes, suffix: str) -> dict[str, list[Line]]:
    try:
        if data.startswith(b"PK"):
            _check_unpacked(sum(x.file_size for x in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        read = _xls_or_ods if suffix in (".xls", ".ods") else _xlsx
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            return {name: _bounded(_sheet_rows(rows)) for name, rows in read(io.BytesIO(data))}
    except UnreadableError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise UnreadableError(
            "it is damaged, protected by a password, or not a workbook"
        ) from error


def _xlsx(stream: io.BytesIO) -> Iterator[tuple[str, Iterable[Any]]]:
    # Calamine holds every empty cell, so one stray cell far from the table costs it a gigabyte.
    import openpyxl

    for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs record the wrong size
            yield sheet.title, sheet.iter_rows(values_only=True)


def _xls_or_ods(stream: io.BytesIO) -> Iterator[tuple[str, Iterable[Any]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(stream)
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            _check_size(sheet.height - 1, sheet.width, sheet.height * sheet.width)
            yield about.name, sheet.to_python()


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


def _sheet_rows(rows: Iterable[Any]) -> Iterator[Line]:
    for number, row in enumerate(rows, 1):
        _check_size(number - 2**20 + limits.TABLE_ROWS, 0, 0)  # Excel's own last row
        yield number, [_cell(value) for value in row]


def _cell(value: object) -> str:
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(value, bytes):  # some databases write Parquet's text so
        return value.decode(errors="replace")
    if isinstance(value, float | Decimal) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, dict) and "path" in value:  # Hugging Face's image column
        return _cell(value["path"])
    if isinstance(value, list) and len(value) == 1:
        return _cell(value[0])
    if isinstance(value, str):
        # Excel's escape for a carriage return, and halves of emoji that JSON can hold.
        return value.replace("_x000D_", "").encode(errors="replace").decode()
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return str(value)
