"""The options that settle what a data file leaves open."""

from dataclasses import dataclass

from rbfhil.model.errors import InputError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """What is left at None is found from the file."""

    #: Drop the rows in which a column in use is missing or not finite.
    drop_missing: bool = False
    #: Whether a row names the columns.
    header: bool | None = None
    #: One character, "tab" or "space". A run of spaces counts as one delimiter.
    delimiter: str | None = None
    #: The decimal mark, "." or ",".
    decimal: str | None = None
    encoding: str | None = None
    #: A workbook's sheet, by name or by number from 1.
    sheet: str | None = None
    #: Columns to train on as categories, each cell as it is written.
    categorical: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise InputError(
                    f"--delimiter takes one character, tab or space, not {self.delimiter!r}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")


AUTOMATIC = ReadOptions()
