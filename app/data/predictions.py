"""Writing a network's outputs as CSV."""

import re
from typing import TextIO

import polars as pl

from rbfhil.model.network import Network, winning_class
from rbfhil.model.types import Floats

_CELLS_AT_ONCE = 1 << 19
_FORMULA = re.compile(r"\s*[-+=@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def write_predictions(network: Network, outputs: Floats, stream: TextIO) -> None:
    """Write a header and a row for each of `outputs`: its numbers, or a classifier's label."""
    names = [output.name for output in network.outputs]
    stream.write(",".join(map(_text_cell, names[:1] if network.classes else names)) + "\n")
    labels = pl.Series([_text_cell(label) for label in network.classes or ()])
    step = max(1, _CELLS_AT_ONCE // len(names))
    for start in range(0, len(outputs), step):
        block = outputs[start : start + step]
        if network.classes:
            frame = labels.gather(winning_class(block)).to_frame()
        else:
            frame = pl.DataFrame(block, orient="row")
        stream.write(frame.write_csv(include_header=False, quote_style="never"))


def _text_cell(text: str) -> str:
    """A cell that a spreadsheet shows and never evaluates, whichever delimiter it splits at."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    if not text or re.search(r'[,;"\t\r\n]', text):
        text = '"' + text.replace('"', '""') + '"'
    return text
