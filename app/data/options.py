"""The options that settle what a data file leaves open."""

from dataclasses import dataclass

from rbfhil.model.support.arguments import whole_number
from rbfhil.model.support.errors import InputError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file. Most need none of this: a refusal names the option to give.

    Args:
        drop_missing: Leave out the rows with a gap in a column in use, instead of refusing them.
        header: Whether a row names the columns. Like the next four, it is detected unless given.
        delimiter: What splits the columns: one character, "tab", or "space" for runs of spaces.
        decimal: The decimal mark, "." or ",".
        encoding: The text's encoding, such as "cp1251".
        sheet: A workbook's sheet or a MATLAB file's struct, by name or by number from 1.
        categorical: Columns to train on as categories, each cell just as it is written.
        missing: Numbers or words that mark a gap in any column, such as `(-200, "OVLD")`.
        skip_rows: How many rows at the top of a text file or a sheet to pass over unread.
        grid: Read a grid, such as a calibration map, as one row for each cell. The three columns
            are the value of the cell's row, the value of its column, and the cell.
    """

    drop_missing: bool = False
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    categorical: tuple[str, ...] = ()
    missing: tuple[str | float, ...] = ()
    skip_rows: int = 0
    grid: bool = False

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise InputError(f"A delimiter is one character, tab or space, not {delimiter!r}.")
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        object.__setattr__(self, "skip_rows", whole_number("skip_rows", self.skip_rows))
        for name in ("categorical", "missing"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(str(value).strip() for value in values))


AUTOMATIC = ReadOptions()
