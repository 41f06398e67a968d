"""A network as a stand-alone Verilog core, with a data sheet, a testbench and a manifest."""

from typing import Final

MANIFEST_SUFFIX = "_manifest.json"
MANIFEST_FORMAT: Final = "rbfhil-core"
