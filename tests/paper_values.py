"""Reference values for the paper's experiment, calculated apart from rbfhil."""

import numpy as np

from rbfhil.model.network import Input, Network, Output

TRAIN_X = np.linspace(0, 6, 61)[:, None]
TEST_X = np.linspace(0, 6, 100)[:, None]
TRAIN_Y, TEST_Y = np.sin(TRAIN_X), np.sin(TEST_X)

GAMMA = 0.8326**2 / 0.5**2
CENTERS = (4.7, 1.6, 0.7, 2.3, 5.7, 3.9, 5.5, 1.0, 2.8)
WEIGHTS = (-0.757, 0.795, 0.427, 0.547, 0.129, -0.489, -0.612, 0.291, 0.146)
BIAS = -0.0818
TRAINING_SSE = 0.0084

#: The fault-free error on the test points, the same for every redundancy.
E = 0.000127
#: Redundancy: (copies, Ew, Eo, Ea) on the test points.
TABLE = {
    0: ((1, 1, 1, 1, 1, 1, 1, 1, 1), 0.03332, 0.30253, 0.3162),
    1: ((1, 2, 1, 1, 1, 1, 1, 1, 1), 0.02607, 0.23675, 0.2788),
    2: ((2, 2, 1, 1, 1, 1, 1, 1, 1), 0.02048, 0.18597, 0.2423),
    5: ((2, 2, 1, 2, 1, 2, 2, 1, 1), 0.01214, 0.10956, 0.1860),
    9: ((3, 3, 2, 2, 1, 2, 3, 1, 1), 0.00704, 0.06312, 0.1432),
}
#: Ea of three whole copies of the network behind a median voter.
TMR_EA = 0.126


def paper_network(redundancy=0):
    """The paper's network. `WEIGHTS` and `BIAS` are rounded, so they are fitted again here."""
    design = np.column_stack([np.exp(-GAMMA * (TRAIN_X - CENTERS) ** 2), np.ones(len(TRAIN_X))])
    fit = np.linalg.lstsq(design, TRAIN_Y)[0]
    return Network(
        inputs=(Input("x", 0.0, 1.0, 0.0, 6.0),),
        outputs=(Output("y"),),
        centers=np.array(CENTERS)[:, None],
        gammas=np.full(len(CENTERS), GAMMA),
        weights=fit[:-1],
        bias=fit[-1],
        copies=TABLE[redundancy][0],
    )
