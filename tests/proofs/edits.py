"""Edits of exported Verilog. A module is named by its path, such as `channel_0.datapath`."""

import re


def as_faulty(verilog):
    """A copy that can stand beside the sound core."""
    return verilog.replace("rbf_core", "faulty_core")


def source_of(verilog, module):
    return re.search(rf"^module {_name(module)} ?\(.*?^endmodule", verilog, re.M | re.S)[0]


def outputs_of(verilog, module):
    """Each output port, with its range."""
    found = re.findall(
        r"^  output (?:signed )?(\[\d+:0\])? ?(\S+) ?;", source_of(verilog, module), re.M
    )
    return {port: bits for bits, port in found}


def unplug(verilog, module, port, attribute=""):
    """Drive what hung on an output `port` from a new wire, `cut_<port>`, which has no driver."""
    instance = re.search(rf"^  {_name(module)} .*?^  \);\n", verilog, re.M | re.S)[0]
    pin = re.search(rf"\.{re.escape(port)} ?\((.*)\)", instance)
    wire, bits = "cut_" + re.sub(r"\W", "_", port), outputs_of(verilog, module)[port]
    added = f"  {attribute} wire {bits} {wire};\n  assign {pin[1]} = {wire};\n"
    return verilog.replace(instance, instance.replace(pin[0], f".{port} ()") + added)


def set_free(verilog, module, but=()):
    """Let the solver choose what the outputs of `module` say, anew in each cycle."""
    ports = outputs_of(verilog, module)
    assert set(but) < set(ports)
    for port in [port for port in ports if port not in but]:
        verilog = unplug(verilog, module, port, "(* anyseq *)")
    return verilog


def plant(verilog, module, sound, faulty):
    """Replace each match of the pattern `sound` in `module`."""
    source = source_of(verilog, module)
    spoilt, matches = re.subn(sound, faulty, source)
    assert matches, f"Nothing in {module} matches {sound}."
    return verilog.replace(source, spoilt)


def _name(module):
    return re.escape(f"\\rbf_core.{module}")
