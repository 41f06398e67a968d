"""The networks that the cocotb tests load, exported where `loading.host` looks for them."""

from dataclasses import replace

import numpy as np
from networks import random_case

from rbfhil import Campaign, Fault, export_core, repair
from rbfhil.model.numbers.quantise import quantise

LOOSE = {"max_rounding": 1e9}


def networks(inputs, outputs, bits):
    first, x, _ = random_case(1, inputs, outputs, 2, 60)
    first = replace(first, copies=np.array([2, 1]))
    second, _, _ = random_case(2, inputs, outputs, 3, 1, most_copies=1)
    narrow = [replace(c, min=c.offset - c.scale / (1 + n)) for n, c in enumerate(second.inputs)]
    second = replace(second, inputs=tuple(narrow), weights=np.sign(second.weights))
    second = replace(second, bias=np.full(outputs, 2.9))
    fault = Fault("weight", "open", 0, 1, 0)
    campaign = Campaign(first, x, first.predict(x), "chosen", chosen=(fault,), bits=bits, **LOOSE)
    repaired = repair(campaign).network
    assert (repaired.groups, repaired.units) == (3, first.units)
    old, new = (quantise(each, bits, **LOOSE) for each in (first, second))
    assert old.bias_shift != new.bias_shift
    assert (old.trained_range != new.trained_range).any()
    smaller, _, _ = random_case(3, inputs, outputs, 2, 1, most_copies=1)
    named = {"first": first, "second": second, "repaired": repaired, "other_shape": second}
    return named | {"smaller": smaller}


def export_all_but_the_core(folder, inputs, outputs, bits):
    """Returns the network `first`, whose core is the caller's to export."""
    every = networks(inputs, outputs, bits)
    for name, network in every.items():
        network.save(folder / f"{name}.json")
        if name != "first":  # Their words must suit the core, whatever their options.
            own = {"bits": bits - (name == "other_shape"), "lanes": 1, **LOOSE}
            export_core(network, folder / name, name=name, loadable=True, rows=1, **own)
    return every["first"]
