"""Find the header among a sheet's rows, and give its cells by column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memehub import limits
from memehub.datasets import names
from memehub.datasets.formats import label_studio
from memehub.datasets.formats.sheets import Line, read_sheets
from memehub.errors import UnreadableError, examples
from memehub.media.files import File

_TITLE_ROWS = 20
KEY_HEADERS = names.ID_HEADERS | names.IMAGE_HEADERS


@dataclass(frozen=True, eq=False)
class Table:
    file: File
    sheet: str  # empty unless the workbook has several
    columns: dict[str, list[str]]

    @property
    def name(self) -> str:
        return f"{self.file.name}:{self.sheet}" if self.sheet else str(self.file.name)

    @property
    def split(self) -> str | None:
        return names.split_of(*self.file.name.parts, self.sheet)

    def header(self, wanted: str) -> str | None:
        return next((h for h in self.columns if names.key(h) == names.key(wanted)), None)


def read_tables(file: File, encoding: str = "utf-8") -> list[Table]:
    """One table per sheet that has rows. Raises UnreadableError with the cause."""
    sheets = {name: lines for name, lines in read_sheets(file, encoding).items() if len(lines) > 1}
    if not sheets:
        raise UnreadableError("it has no rows below a header")
    # In a workbook, a remark beside the table cannot have shifted other cells.
    return [
        Table(file, name if len(sheets) > 1 else "", by_column(*split_header(lines), bool(name)))
        for name, lines in sheets.items()
    ]


def only_sheet(file: File, encoding: str) -> list[Line]:
    found = {name: lines for name, lines in read_sheets(file, encoding).items() if lines}
    if len(found) > 1:
        raise UnreadableError(f"it has several sheets ({examples(found)}). Save one by itself")
    if not found:
        raise UnreadableError("it is empty")
    return next(iter(found.values()))


def split_header(
    lines: Sequence[Line],
    id_header: str | None = None,
    is_id: Callable[[str], bool] | None = None,
) -> tuple[list[str], list[Line]]:
    """The header, and the rows below it.

    With `is_id`, it is a list of ids and labels, which may have no header. That is then empty.
    """
    rows = [row for _, row in lines[: 10 * _TITLE_ROWS]]
    filled = [{index for index, cell in enumerate(row) if cell.strip()} for row in rows]
    # Titles and remarks above the header leave some of the table's columns empty.
    uses = Counter(index for indexes in filled for index in indexes)
    usual = {index for index, times in uses.items() if 2 * times > len(rows)}
    top = range(min(max(len(rows) - 1, 1), _TITLE_ROWS))
    named = [x for x in top if 2 * len(filled[x]) > len(usual) and is_header(rows[x], id_header)]
    # pandas leaves the header of its index empty.
    full = [x for x in top if len(filled[x]) > 1 and filled[x] | {0} >= usual]
    start = (named or full or [0])[0]
    header, below = rows[start], lines[start + 1 :]
    if is_id and not named:
        is_label = any(names.key(row[-1]) == names.key(header[-1]) for _, row in below)
        if is_label or any(map(is_id, header)):
            return [], list(lines[start:])
    return header, [(number, row) for number, row in below if row != header]


def is_header(row: Sequence[str], id_header: str | None = None) -> bool:
    keys = {names.key(cell) for cell in row if cell.strip() and len(cell) < 40}
    return not keys.isdisjoint({*KEY_HEADERS, names.key(id_header or "")})


def by_column(header: list[str], body: list[Line], margins: bool = False) -> dict[str, list[str]]:
    """With `margins`, cells beyond the header are dropped."""
    if len(header) * len(body) > limits.TABLE_CELLS:
        raise UnreadableError(f"it is over the limit of {limits.TABLE_CELLS:,} cells")
    for number, row in body:
        if len(row) > len(header) and not margins:
            raise UnreadableError(
                f"line {number} has {len(row)} cells, but the header has {len(header)}. "
                "Name every column, and put quotes around text that holds the separator"
            )
    columns: dict[str, list[str]] = {}
    spelled: dict[str, str] = {}
    for index, title in enumerate(map(names.tidy, header)):
        cells = [row[index].strip() if index < len(row) else "" for _, row in body]
        if (
            title
            and columns.setdefault(spelled.setdefault(names.key(title), title), cells) != cells
        ):
            raise UnreadableError(f"it has two different columns named '{title}'. Rename one")
    return label_studio.one_row_per_task(columns)
