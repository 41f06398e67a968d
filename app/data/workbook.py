"""Excel and OpenDocument workbooks."""

import io

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rbfhil.data.options import ReadOptions
from rbfhil.data.sheet import HEAD_ROWS, Sheet, joined, make_sheet
from rbfhil.data.wording import listed, quoted
from rbfhil.model.errors import InputError


def read_workbook(data: bytes, options: ReadOptions) -> Sheet:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _only_sheet(book) if options.sheet is None else _named_sheet(book, options.sheet)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"It is not a workbook that can be read ({error}).") from None
    decimal = options.decimal or "."
    return make_sheet((joined([_text(cell, decimal) for cell in row]) for row in rows), None)


def _text(cell: object, decimal: str) -> str:
    """A number is written so that it reads back exactly."""
    return repr(cell).removesuffix(".0").replace(".", decimal) if type(cell) is float else str(cell)


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return _load(book, name)
    if wanted.isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
        return _load(book, book.sheet_names[int(wanted) - 1])
    raise InputError(f"It has no sheet {quoted(wanted)}, only {listed(book.sheet_names)}.")


def _only_sheet(book: CalamineWorkbook) -> CalamineSheet:
    """The one visible sheet with a table. Cover sheets and notes hold too few numbers."""
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [_load(book, name) for name in visible or book.sheet_names]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    tables = [sheet for sheet in filled if _rows_with_numbers(sheet) > 1] or filled
    if len(tables) != 1:
        names = listed([sheet.name for sheet in tables])
        raise InputError(f"It has data in the sheets {names}. Choose one with --sheet.")
    return tables[0]


def _rows_with_numbers(sheet: CalamineSheet) -> int:
    head = sheet.to_python(nrows=HEAD_ROWS)
    return sum(any(str(cell).lstrip("-+ ")[:1].isdigit() for cell in row) for row in head)
