"""Derives the elementary functions' polynomials. As a script, it prints math/polynomials.h."""

import textwrap

import mpmath as mp
import numpy as np

TINY = mp.mpf("1e-40")  # stands in for 0, where a series is 0 / 0


def log_series(t):
    s = mp.sqrt(t or TINY)
    return -4 * mp.atanh(s) / s


def sine_series(t):
    return mp.pi * mp.sincpi(mp.sqrt(t))


def cosine_series(t):
    return mp.cospi(mp.sqrt(t))


def quantile_series(t):
    x = mp.sqrt(-mp.expm1(-(t or TINY) / 2))
    return mp.sqrt(2) * mp.erfinv(x) / x


def expm1_series(t):
    return mp.expm1(t or TINY) / (t or TINY)


# function, what it is for, interval, number of terms in float32 and in float64
SERIES = [
    (log_series, "-2 log m = s P(s^2), where s = (m - 1) / (m + 1)", (0, "0.0295"), 4, 8),
    (sine_series, "sin(pi r) = r P(r^2)", (0, "0.25"), 5, 9),
    (cosine_series, "cos(pi r) = P(r^2)", (0, "0.25"), 5, 9),
    (quantile_series, "sqrt(2) erfinv(x) = x P(-2 log(1 - x^2))", (0, "4.85"), 7, 16),
    (expm1_series, "exp(r) - 1 = r P(r)", ("-0.35", "0.35"), 6, 12),
]


def function_of(name, c_type, coefficients):
    suffix, rounded = ("f", np.float32) if c_type == "float" else ("", np.float64)
    literals = ", ".join(f"{rounded(float(c))!s}{suffix}" for c in coefficients)
    call = f"return polynomial(t, {literals});"
    body = textwrap.fill(
        call, 100, initial_indent=" " * 4, subsequent_indent=" " * 22, break_on_hyphens=False
    )
    return f"MRG_FN {c_type} {name}({c_type} t)\n{{\n{body}\n}}\n"


@mp.workdps(60)
def header(series=SERIES, script="polynomials.py"):
    parts = [
        f"// Chebyshev fits, written by tools/{script}. Do not edit.\n#pragma once\n",
        '#include "real.h"\n',
        "namespace mrg {\n",
    ]
    for function, purpose, interval, *terms in series:
        for c_type, count in zip(("float", "double"), terms, strict=True):
            if count:
                fit, error = mp.chebyfit(function, [mp.mpf(x) for x in interval], count, True)
                comment = f"// {purpose}; error {float(error):.0e}\n"
                parts.append(comment + function_of(function.__name__, c_type, fit))
    return "\n".join([*parts, "}  // namespace mrg\n"])


if __name__ == "__main__":
    print(header(), end="")
