"""A network as a stand-alone Verilog core, with a data sheet, test vectors and a testbench."""

from rbfhil.export.core import ExportedCore, export_core

__all__ = ["ExportedCore", "export_core"]
