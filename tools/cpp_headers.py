"""Formats the generated headers in mrgstreams/csrc/math."""

import textwrap
from collections.abc import Iterable
from typing import SupportsFloat

import numpy as np

LINE_WIDTH = 100


def format_header(comment: str, include: str, definitions: Iterable[str]) -> str:
    """Return a header that starts with `comment`, includes `include` and holds `definitions`."""
    parts = [
        textwrap.indent(comment, "// ").replace("\n\n", "\n//\n") + "\n#pragma once\n",
        f'#include "{include}"\n',
        "// clang-format off\nnamespace mrg {\n",
        *definitions,
        "}  // namespace mrg\n",
    ]
    return "\n".join(parts)


def format_call(prefix: str, c_type: str, coefficients: Iterable[SupportsFloat]) -> str:
    """Return the statement `prefix, coefficients...);`, with literals of type `c_type`."""
    suffix, dtype = ("f", np.float32) if c_type == "float" else ("", np.float64)
    literals = ", ".join(f"{dtype(float(value))!s}{suffix}" for value in coefficients)
    statement = f"    {prefix}, {literals});"
    return textwrap.fill(statement, LINE_WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False)


def format_polynomial(name: str, c_type: str, coefficients: Iterable[SupportsFloat]) -> str:
    """Return a function that evaluates the polynomial of `coefficients`, highest power first."""
    body = format_call("return polynomial(t", c_type, coefficients)
    return f"MRG_FN {c_type} {name}({c_type} t)\n{{\n{body}\n}}\n"
