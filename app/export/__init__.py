"""A network as a stand-alone Verilog core, with a data sheet, a testbench and a manifest."""

MANIFEST_SUFFIX = "_manifest.json"
MANIFEST_FORMAT = "rbfhil-core"
