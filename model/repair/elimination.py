"""Plain Gauss-Jordan elimination, since LAPACK's last digits vary by machine."""

from rbfhil.model.support.compiling import compiled
from rbfhil.model.support.types import Floats


def _eliminate(systems: Floats, traces: Floats) -> None:
    for number in range(len(systems)):
        system = systems[number]
        for pivot in range(len(system)):
            row, divisor, squares = system[pivot, pivot + 1 :], system[pivot, pivot], 1.0
            for line in range(pivot):
                squares += system[line, pivot] * system[line, pivot]
            traces[number] += squares / divisor
            for at in range(len(row)):
                row[at] /= divisor
            for line in range(len(system)):
                if line != pivot:
                    factor, rest = system[line, pivot], system[line, pivot + 1 :]
                    for at in range(len(row)):
                        rest[at] -= factor * row[at]


#: Solves each of `systems`, a matrix beside its right sides, in place. Adds the trace of the
#: matrix's inverse to `traces`. Without fast maths, it rounds alike on every processor.
eliminate = compiled(_eliminate, error_model="numpy")
