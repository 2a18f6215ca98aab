"""Selects the stride between the words of an element's private stream, by the spectral test.

Needs fpylll. It prints each candidate's minimum figure of merit (1 is the optimum of any
lattice) over sequences of one element's words, and over blocks that include its neighbors.
"""

import itertools
import math

import numpy as np
from fpylll import LLL, Enumeration, IntegerMatrix
from fpylll.fplll.gso import MatGSO

M1, M2 = 2**31 - 1, 2**31 - 21069
MODULUS = M1 * M2
SUBSTREAM = 2**72
# Powers of two are excluded, since m1 is 2^31 - 1.
CANDIDATES = {f"3^{k}": 3**k for k in range(62, 74)}


def combine_coefficients(first: int, second: int) -> int:
    """Return the coefficient modulo m1 m2 that is `first` modulo m1 and `second` modulo m2.

    Up to rounding, the combined generator is one recurrence modulo m1 m2 (L'Ecuyer, 1996).
    """
    return (first * M2 * pow(M2, -1, M1) + second * M1 * pow(M1, -1, M2)) % MODULUS


STEP = np.array(
    [
        [
            combine_coefficients(0, 2**15),
            combine_coefficients(2**22, 0),
            combine_coefficients(129, 32769),
        ],
        [1, 0, 0],
        [0, 1, 0],
    ],
    object,
)


def compute_output_form(steps: int) -> list[int]:
    """Return the output after `steps` steps, as a linear form in the state."""
    row, square = np.array([1, 0, 0], object), STEP
    for bit in reversed(f"{steps:b}"):
        row = row @ square % MODULUS if bit == "1" else row
        square = square @ square % MODULUS
    return list(row)


def compute_merit(indices: list[int]) -> float:
    """Return the spectral figure of merit of the outputs at `indices`, by Minkowski's bound."""
    n, penalty = len(indices), 2**80
    units = np.eye(n, dtype=object)
    rows = [
        [*units[i], *(penalty * c for c in compute_output_form(p))] for i, p in enumerate(indices)
    ]
    rows += [[0] * n + list(penalty * MODULUS * unit) for unit in np.eye(3, dtype=object)]
    reduced = LLL.reduction(IntegerMatrix.from_matrix(rows))
    basis = MatGSO(IntegerMatrix.from_matrix([list(reduced[i])[:n] for i in range(n)]))
    basis.update_gso()
    ((shortest, _),) = Enumeration(basis).enumerate(0, n, 1.01 * basis.get_r(0, 0), 0)
    bound = 2 * math.gamma(n / 2 + 1) ** (1 / n) / math.sqrt(math.pi) * MODULUS ** (3 / n)
    return math.sqrt(shortest) / bound


def compute_minimum_merit(stride: int) -> float:
    sequences = [[word * stride for word in range(n)] for n in range(4, 25)]
    blocks = [
        [word * stride + k * spacing for word, k in itertools.product(range(n), range(width))]
        for spacing, n, width in itertools.product((1, SUBSTREAM), (2, 3, 4, 6, 8), (2, 3))
    ]
    return min(map(compute_merit, sequences + blocks))


if __name__ == "__main__":
    for name, stride in CANDIDATES.items():
        print(f"{name}: {compute_minimum_merit(stride):.3g}")
