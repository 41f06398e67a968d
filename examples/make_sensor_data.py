"""Writes sensor.csv: a made-up pressure sensor, whose reading also depends on its temperature."""

import numpy as np

random = np.random.default_rng(0)
reading, celsius = random.uniform([0, -20], [1023, 85], (200, 2)).T
pressure = 40 * np.tanh(reading / 660) * (1 + 0.003 * celsius) + random.normal(0, 0.05, 200)
table = np.column_stack([reading, celsius, pressure])
np.savetxt("sensor.csv", table, "%.3f", ",", header="reading,celsius,pressure", comments="")
