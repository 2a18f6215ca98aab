"""Fits the normal law's quantile and hazard. As a script, it prints math/normal_fits.h."""

import textwrap

import mpmath as mp
import numpy as np

HAZARD_PIVOT = 3.5

# C type, the largest s, the quantile's two degrees, and the hazard's number of terms
PRECISIONS = [("float", "6.8", (3, 4), 13), ("double", "9.5", (9, 10), 28)]


def quantile_ratio(s):
    t = s * s - 2 * mp.ln2
    return mp.sqrt(2) * mp.erfinv(-mp.expm1(-t / 2)) / t


def hazard_series(y):
    x = HAZARD_PIVOT * (1 + y) / (1 - y)
    excess = 1 / x if x > 1e12 else mp.npdf(x) / mp.ncdf(-x) - x
    return excess * (x + HAZARD_PIVOT)


def rational_fit(function, low, high, degrees):
    """Interpolates at Chebyshev's points of a logarithmic axis. Highest powers come first."""

    def point(fraction):
        return low * (high / low) ** fraction

    above, below = degrees
    count = above + below + 1
    nodes = [point(mp.sinpi(mp.mpf(2 * i + 1) / (4 * count)) ** 2) for i in range(count)]
    values = [function(node) for node in nodes]
    system = [
        [node**k for k in range(above, -1, -1)] + [-value * node**k for k in range(below, 0, -1)]
        for node, value in zip(nodes, values, strict=True)
    ]
    solution = list(mp.lu_solve(mp.matrix(system), values))
    top, bottom = solution[: above + 1], [*solution[above + 1 :], 1]
    checks = map(point, mp.linspace("1e-9", 1, 50))
    error = max(abs(mp.polyval(top, s) / mp.polyval(bottom, s) / function(s) - 1) for s in checks)
    return top, bottom, float(error)


def statement(start, c_type, coefficients):
    suffix, rounded = ("f", np.float32) if c_type == "float" else ("", np.float64)
    text = f"    {start}, {', '.join(f'{rounded(float(c))!s}{suffix}' for c in coefficients)});"
    return textwrap.fill(text, 100, subsequent_indent=" " * 8, break_on_hyphens=False)


def functions(c_type, largest, degrees, terms):
    top, bottom, error = rational_fit(quantile_ratio, mp.sqrt(2 * mp.ln2), mp.mpf(largest), degrees)
    series, series_error = mp.chebyfit(hazard_series, [-1, 1 - mp.mpf("1e-30")], terms, True)
    return f"""\
// x / t, where P(|Z| > x) = exp(-t / 2) and s^2 = t + 2 log 2 <= {largest}^2; error {error:.0e}
MRG_FN {c_type} quantile_ratio({c_type} s)
{{
{statement(f"const {c_type} top = polynomial(s", c_type, top)}
{statement("return top / polynomial(s", c_type, bottom)}
}}

// (hazard(x) - x) (x + pivot) = P((x - pivot) / (x + pivot)); error {float(series_error):.0e}
MRG_FN Secant<{c_type}> hazard_series({c_type} from, {c_type} to)
{{
{statement("return secant(from, to", c_type, series)}
}}
"""


@mp.workdps(60)
def header():
    parts = [
        "// Fits to the normal law, written by tools/normal_fits.py. Do not edit.\n#pragma once\n",
        '#include "secant.h"\n',
        "namespace mrg {\n",
        f"constexpr double HAZARD_PIVOT = {HAZARD_PIVOT};\n",
        *(functions(*precision) for precision in PRECISIONS),
        "}  // namespace mrg\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    print(header(), end="")
