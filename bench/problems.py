"""Regression problems for bench/accuracy.py. No setting of the training was chosen on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_diabetes

import rbfhil


def platinum_celsius(ohms):
    a, b = 3.9083e-3, -5.775e-7
    return (np.sqrt(a**2 - 4 * b * (1 - ohms / 100)) - a) / (2 * b)


def radiance_at_3000_kelvin(microns):
    return 1.191e8 / microns**5 / np.expm1(14388 / (microns * 3000))


def altitude(kilopascals):
    return 44330 * (1 - (kilopascals / 101.325) ** 0.1903)


def power_coefficient(tip_speed_ratio, pitch):
    inverse = 1 / (tip_speed_ratio + 0.08 * pitch) - 0.035 / (pitch**3 + 1)
    lift = 0.5176 * (116 * inverse - 0.4 * pitch - 5) * np.exp(-21 * inverse)
    return lift + 0.0068 * tip_speed_ratio


def drain_current(gate, drain):
    forward, reverse = (np.logaddexp(0, (gate - 0.6 - 1.3 * v) / 0.067) ** 2 for v in (0, drain))
    return (forward - reverse) * (1 + 0.05 * drain)


def air_density(celsius, kilopascals, humidity):
    vapour = humidity * 0.61078 * np.exp(17.27 * celsius / (celsius + 237.3))
    return 1000 * ((kilopascals - vapour) / 287.06 + vapour / 461.5) / (celsius + 273.15)


def throw(speed, angle, height):
    up = speed * np.sin(angle)
    return speed * np.cos(angle) * (up + np.sqrt(up**2 + 2 * 9.81 * height)) / 9.81


def tyre_force(slip, load):
    stiff = 10 * slip * (4 / load) ** 0.3
    return load * np.sin(1.9 * np.arctan(stiff - 0.97 * (stiff - np.arctan(stiff))))


def circuit_phase(ohms, omega, henries, microfarads):
    return np.arctan((omega * henries - 1e6 / (omega * microfarads)) / ohms)


def pipe_heat_transfer(speed, bore, celsius):
    viscosity = 2.414e-5 * 10 ** (247.8 / (celsius + 133.15))
    return 0.023 * (1000 * speed * bore / viscosity) ** 0.8 * (viscosity * 6970) ** 0.4 * 0.6 / bore


def beam_sag(load, span, width, depth, modulus):
    return load * span**3 / (4 * modulus * width * depth**3)


class Formula(NamedTuple):
    function: Callable
    ranges: list[tuple[float, float]]
    rows: int
    #: As a part of the target's deviation.
    noise: float = 0.0

    def rows_of(self, random):
        x = random.uniform(*np.transpose(self.ranges), (self.rows, len(self.ranges)))
        y = self.function(*x.T)
        return x, y + self.noise * y.std() * random.normal(size=self.rows)


SMOOTH = {
    "platinum sensor": Formula(platinum_celsius, [(100, 390)], 300),
    "black body": Formula(radiance_at_3000_kelvin, [(0.3, 6)], 500),
    "altimeter": Formula(altitude, [(20, 105)], 200),
    "wind turbine": Formula(power_coefficient, [(2, 13), (0, 15)], 1500),
    "transistor": Formula(drain_current, [(0.3, 1.8), (0, 1.8)], 1500),
    "air density": Formula(air_density, [(-20, 50), (70, 105), (0, 1)], 1000),
    "thrown ball": Formula(throw, [(5, 30), (0.1, 1.4), (0.5, 10)], 1500),
}
NOISY = {
    "tyre": Formula(tyre_force, [(-0.3, 0.3), (2, 8)], 1000, 0.02),
    "circuit": Formula(circuit_phase, [(20, 100), (200, 900), (0.05, 0.3), (20, 60)], 1500, 0.05),
    "heat transfer": Formula(pipe_heat_transfer, [(0.5, 3), (0.01, 0.05), (10, 90)], 600, 0.03),
    "beam": Formula(beam_sag, [(1, 5), (1, 2), (3, 6), (6, 10), (60, 210)], 1500, 0.05),
}
REAL = {"power plant": ("Folds5x2_pp.csv", "PE"), "red wine": ("winequality-red.csv", "quality")}


def problems(folder, seed):
    """Each problem's name, inputs and targets."""
    for name, formula in (SMOOTH | NOISY).items():
        yield name, *formula.rows_of(np.random.default_rng(seed))
    for name, (file, target) in REAL.items():
        data = rbfhil.read_training_data(folder / file, [target], keep_far=True)
        yield name, data.x, data.y[:, 0]
    yield "diabetes", *load_diabetes(return_X_y=True)
