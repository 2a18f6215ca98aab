"""Derives the hat from which gamma's candidates come. As a script, it prints math/normal_hat.h.

For w uniform in (-1/2, 1/2) and q = 1/4 - w^2, the candidate is x = w R(q), where R is a constant
plus three poles. Rejection makes up the difference from a normal, so any R gives the exact law, and
a good one only rejects less. ``--search`` prints a good one.
"""

import math
import sys

import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import minimize

from tools.polynomials import function_of

# R(q) = constant + the sum of weight / (q + offset). The constant, and then each weight and offset.
HAT = (1.36275, 0.493367, 0.236455, 0.0348508, 0.0188712, 0.00295323, 0.000110591)
LEAST_REACH = 16  # in deviations. The normal has a mass of 1e-57 beyond


def fraction(hat):
    """The numerator and the denominator of R."""
    top, bottom = Polynomial([hat[0]]), Polynomial([1.0])
    for weight, offset in zip(hat[1::2], hat[2::2], strict=True):
        pole = Polynomial([offset, 1.0])
        top, bottom = top * pole + weight * bottom, bottom * pole
    return top, bottom


def measure(hat, points):
    """The hat's height and reach, and the largest rectangle under the chance of acceptance."""
    q = np.append(np.geomspace(0.25, 1e-7, points), 0)
    w = np.sqrt(0.25 - q)
    top, bottom = fraction(hat)
    r = top(q) / bottom(q)
    slope = r - 2 * w * w * (top.deriv()(q) - r * bottom.deriv()(q)) / bottom(q)
    density = np.exp(-((w * r) ** 2) / 2) * slope
    squeeze = np.minimum.accumulate(density) / density.max()
    areas = 2 * w * squeeze
    best = areas.argmax()
    return {
        "height": density.max(),
        "reach": r[-1] / 2,
        "accepted": math.sqrt(2 * math.pi) / density.max(),
        "squeeze": squeeze[best],
        "edge": q[best],
        "area": areas[best],
    }


def search():
    def loss(logs):
        found = measure(np.exp(logs), 500)
        return max(0, LEAST_REACH - found["reach"]) / 100 - found["accepted"] - found["area"]

    logs = np.log([1.3, 0.3, 0.2, 0.05, 0.02, 0.005, 0.0003])
    for _ in range(4):
        options = {"maxfev": 2500, "adaptive": True, "xatol": 1e-7, "fatol": 1e-8}
        logs = minimize(loss, logs, method="Nelder-Mead", options=options).x
    return tuple(float(f"{x:.6g}") for x in np.exp(logs))


def header():
    found = measure(HAT, 200_000)
    top, bottom = fraction(HAT)
    parts = {"top": top, "bottom": bottom, "top_slope": top.deriv(), "bottom_slope": bottom.deriv()}
    functions = "\n".join(
        function_of(f"hat_{name}", "double", [float(f"{c:.14g}") for c in part.coef[::-1]])
        for name, part in parts.items()
    )
    # Each bound is rounded to its safe side, by far more than the grid or any rounding can hide.
    return f"""\
// A hat for the normal density, written by tools/normal_hat.py. Do not edit.
//
// For w uniform in (-1/2, 1/2), q = 1/4 - w^2 and x = w hat_top(q) / hat_bottom(q), accepting x
// with the chance exp(-x^2 / 2) (dx / dw) / HAT_HEIGHT makes it normal. The hat reaches out to
// {found["reach"]:.0f} deviations.
#pragma once

#include "real.h"

namespace mrg {{

constexpr double HAT_HEIGHT = {found["height"] + 1e-5:.5f};  // {found["accepted"]:.1%} are accepted

// The chance exceeds HAT_SQUEEZE wherever q exceeds HAT_EDGE, which decides {found["area"]:.1%}.
constexpr double HAT_SQUEEZE = {found["squeeze"] - 1e-4:.4f}, HAT_EDGE = {found["edge"] + 1e-5:.5f};

{functions}
}}  // namespace mrg
"""


if __name__ == "__main__":
    print(f"{search()}\n" if "--search" in sys.argv else header(), end="")
