"""Derives the expansion of a count's quantile. As a script, it prints math/count_series.h.

A Poisson or binomial count has variance 1 / e^2, and its third cumulant is c times that. Its
distribution function at k is that of a smooth law at k + 1/2, whose cumulants are the count's with
Sheppard's corrections. The smooth law's quantile is a series in e and the normal quantile w
(Cornish and Fisher, 1938).
"""

import textwrap
from collections import Counter
from fractions import Fraction
from math import factorial

import mpmath as mp

ORDER = 4

# A polynomial maps the powers of (e, c, w, t) to a coefficient.
ONE, C, W = {(0, 0, 0, 0): 1}, {(0, 1, 0, 0): 1}, {(0, 0, 1, 0): 1}


def plus(*polynomials):
    total = Counter()
    for polynomial in polynomials:
        total.update(polynomial)
    return {powers: value for powers, value in total.items() if value}


def times(first, second):
    """The product, without the powers of e above ORDER."""
    total = Counter()
    for left, a in first.items():
        for right, b in second.items():
            if left[0] + right[0] <= ORDER:
                total[tuple(i + j for i, j in zip(left, right, strict=True))] += a * b
    return plus(total)


def term(value, e=0, t=0):
    return {(e, 0, 0, t): Fraction(value)}


def exponential(polynomial):
    total = power = ONE
    for k in range(1, ORDER + 1):
        power = times(power, times(polynomial, term(Fraction(1, k))))
        total = plus(total, power)
    return total


def cumulant_function():
    """That of the smooth law in standard units, less the normal's."""
    total, ratio = {}, ONE  # the count's r-th cumulant over its variance
    for r in range(2, ORDER + 3):
        own = times(ratio, term(1, e=r - 2)) if r > 2 else {}
        sheppard = term(-Fraction(*mp.bernfrac(r)) / r, e=r)
        total = plus(total, times(plus(own, sheppard), term(Fraction(1, factorial(r)), t=r)))
        # The next cumulant is the variance times this one's derivative by the mean.
        slope = {(0, c - 1, 0, 0): Fraction(c, 2) * v for (_, c, _, _), v in ratio.items() if c}
        ratio = plus(times(C, ratio), times(plus(times(C, C), term(-1)), slope))
    return total


def correction():
    """The quantile in standard units, less w."""
    hermite = [ONE, W]
    for m in range(1, 3 * ORDER):
        hermite.append(plus(times(W, hermite[m]), times(term(-m), hermite[m - 1])))
    shift = {}
    for _ in range(ORDER):
        # Edgeworth's series of the shifted law must add nothing at w. Each pass gains an order.
        moments = exponential(plus(cumulant_function(), times(shift, term(-1, t=1))))
        rest = [
            times({(e, c, w, 0): v}, hermite[t - 1]) for (e, c, w, t), v in moments.items() if t
        ]
        shift = plus(shift, *rest)
    return shift


def horner(variable, coefficients):
    lines = ", ".join(coefficients)
    return f"polynomial({variable}, {lines})" if len(coefficients) > 1 else lines


def function_of(order, shift):
    """Odd orders hold odd powers of c and even powers of w, and even orders the reverse."""
    rows = []
    for w in range(order + 1, -1, -2):
        values = [shift[order, c, w, 0] for c in range(order, -1, -2)]
        rows.append(horner("cc", [f"{v.numerator}.0 / {v.denominator}" for v in values]))
    factor, squares = "c" if order % 2 else "w", "cc = c * c, " if order > 1 else ""
    body = f"    return {factor} * polynomial(ww,\n" + textwrap.indent(",\n".join(rows), " " * 26)
    return (
        f"MRG_FN double count_series_{order}(double c, double w)\n{{\n"
        f"    const double {squares}ww = w * w;\n{body});\n}}\n"
    )


def header():
    shift = correction()
    parts = [
        "// The terms of a count's quantile, written by tools/count_quantiles.py. Do not edit.\n"
        "#pragma once\n",
        '#include "real.h"\n',
        "namespace mrg {\n",
        *(function_of(order, shift) for order in range(1, ORDER + 1)),
        "}  // namespace mrg\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    print(header(), end="")
