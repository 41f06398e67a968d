"""Excel and OpenDocument workbooks."""

import io

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rbfhil.data.options import ReadOptions
from rbfhil.data.sheet import HEAD_ROWS, Sheet, joined, make_sheet
from rbfhil.data.wording import chosen, listed, option
from rbfhil.model.support.errors import InputError


def read_workbook(data: bytes, options: ReadOptions) -> Sheet:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        rows = _chosen_sheet(book, options.sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"It is not a workbook that can be read ({error}).") from None
    decimal = options.decimal or "."
    return make_sheet((joined([_text(cell, decimal) for cell in row]) for row in rows), None)


def _text(cell: object, decimal: str) -> str:
    """A number is written so that it reads back exactly."""
    return repr(cell).removesuffix(".0").replace(".", decimal) if type(cell) is float else str(cell)


def _chosen_sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet that is named, or else the only visible one with several rows of numbers."""
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [chosen(wanted, book.sheet_names, "sheet")]
    sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in names or book.sheet_names]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(tables := [sheet for sheet in filled if _rows_with_numbers(sheet) > 1] or filled) != 1:
        found = listed([sheet.name for sheet in tables])
        raise InputError(f"It has data in the sheets {found}. Choose one with {option('sheet')}.")
    return tables[0]


def _rows_with_numbers(sheet: CalamineSheet) -> int:
    head = sheet.to_python(nrows=HEAD_ROWS)
    return sum(any(str(cell).lstrip("-+ ")[:1].isdigit() for cell in row) for row in head)
