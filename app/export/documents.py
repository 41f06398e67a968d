"""The text of each exported file."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from amaranth.lib.wiring import In
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from rbfhil.export import MANIFEST_SUFFIX
from rbfhil.export.loading import c_string, port_facts, words_document
from rbfhil.export.rows import RATES
from rbfhil.export.scales import ADDEND_FRACTION_BITS, scales
from rbfhil.export.vectors import Step, Vectors, digits
from rbfhil.export.verilog import gateware_modules
from rbfhil.hdl.ip.faults import command_layout
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.campaign.coverage import not_injected
from rbfhil.model.numbers import bound
from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS

#: Every file opens with this, which lets a later export replace it.
MARK = "Written by rbfhil export"
SUFFIXES = {
    "verilog": ".v",
    "data_sheet": ".md",
    "scales": "_scales.json",
    "testbench": "_tb.v",
    "stimulus": "_stimulus.hex",
    "expected": "_expected.hex",
    "fusesoc": ".core",
    "manifest": MANIFEST_SUFFIX,
}
LOADING_SUFFIXES = {"port_header": "_port.h", "words_header": "_words.h", "words": "_words.json"}
#: These could end a comment, a code span or a table's cell, or call a Verilog macro.
_ACTIVE = "`|*"
#: A protection's folder holds templates that extend the plain core's.
_TEMPLATES = "rbfhil.export", "rbfhil.hdl.ip"


class Port(NamedTuple):
    name: str
    direction: str
    width: int

    @property
    def range(self) -> str:
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


def mark() -> str:
    return f"{MARK} {version('rbfhil')}"


def quoted(text: str, ascii_only: bool = True) -> str:
    """A user's name as a JSON string that is inert in a comment and in a Markdown code span."""
    literal = json.dumps(text, ensure_ascii=ascii_only or not text.isprintable())
    return literal.translate({ord(active): f"\\u{ord(active):04x}" for active in _ACTIVE})


def _bit_range(place: Any) -> str:
    highest = f"{place.offset + place.width - 1}:" if place.width > 1 else ""
    return f"{highest}{place.offset}"


def core_verilog(design: CoreSpec, name: str) -> str:
    return _rendered("verilog", design, name, modules=gateware_modules(design.gateware(), name))


def document(role: str, design: CoreSpec, name: str, vectors: Vectors, **facts: Any) -> str:
    """Any file that goes with the Verilog, but for the manifest."""
    if role in ("scales", "words"):
        words = words_document(design.contents) if role == "words" else {}
        return json.dumps({"origin": mark(), **scales(design.quantised), **words}, indent=2) + "\n"
    return _rendered(role, design, name, vectors=vectors, **facts)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(each, ".") for each in _TEMPLATES]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"quoted": quoted, "code": lambda text: f"`{quoted(text, False)}`"}
    templates.filters |= {"c_string": c_string, "bit_range": _bit_range}
    templates.globals |= {
        "load_port": port_facts(),
        "drift_one": 2**DRIFT_FRACTION_BITS,
        "addend_bits": ADDEND_FRACTION_BITS,
        "ber": RATES.ber,
        "not_injected": not_injected(),
        "bound": bound,
        "Step": Step,
    }
    return templates


def _rendered(role: str, design: CoreSpec, name: str, **facts: Any) -> str:
    template = _templates().select_template([f"{design.protection.name}/{role}.j2", f"{role}.j2"])
    return template.render(
        mark=mark(),
        name=name,
        files={each: name + suffix for each, suffix in (SUFFIXES | LOADING_SUFFIXES).items()},
        design=design,
        protection=design.protection,
        geometry=design.geometry,
        network=design.quantised.network,
        sites=design.quantised.sites,
        scales=scales(design.quantised),
        ports=[
            Port(port, "input" if member.flow == In else "output", member.shape)
            for port, member in design.all_ports.items()
        ],
        command=command_layout(design.geometry),
        user_digits=digits(design.user_layout.size),
        **facts,
    )
