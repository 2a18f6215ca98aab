"""Categorical and multinomial draws, and permutations."""

import itertools
import math

import numpy as np
from scipy import special, stats

from tests.distribution_cases.schema import INF, INTEGERS, NAN, REALS, Distribution, Invalid

WEIGHTS = np.array([[0.1, 0.2, 0.3, 0.4], [0.5, 0.0, 0.25, 0.25], [3.0, 1.0, 1.0, 5.0]])


def _normalize(weights):
    return np.divide(weights, math.fsum(weights))


def _make_multinomial_reference(n, pvals):
    """Each marginal is binomial. For a small `n`, the joint distribution is enumerated too."""
    probabilities = _normalize(pvals)
    projections = [(lambda x, k=k: x[:, k], stats.binom(n, p)) for k, p in enumerate(probabilities)]
    if n <= 5:
        rows = [
            c for c in itertools.product(range(n + 1), repeat=len(probabilities)) if sum(c) == n
        ]
        joint = [
            math.factorial(n) * math.prod(probabilities**row / special.factorial(row))
            for row in rows
        ]
        projections.append((lambda x: x, dict(zip(rows, joint, strict=True))))
    return projections


def _make_pair_reference(weights):
    probabilities = _normalize(weights)
    return dict(np.ndenumerate(np.outer(probabilities, probabilities)))


def _make_without_replacement_reference(weights, choice_count):
    def compute_probability(order):
        remaining_totals = (sum(np.delete(weights, order[:k])) for k in range(choice_count))
        return math.prod(
            weights[i] / total for i, total in zip(order, remaining_totals, strict=True)
        )

    orders = itertools.permutations(range(len(weights)), choice_count)
    return {order: compute_probability(list(order)) for order in orders}


def _make_permutation_reference(items):
    return dict.fromkeys(itertools.permutations(items), 1 / math.factorial(len(items)))


def _make_invalid_weights(name):
    return [
        Invalid({name: [2.0, -1.0, 1.0, 1.0]}, "holds a negative number", at_build_time=False),
        Invalid({name: [1.0, 1.0, NAN, 1.0]}, "holds NaN", at_build_time=False),
        Invalid({name: [1.0, INF, 1.0, 1.0]}, "infinite", at_build_time=False),
        Invalid({name: [0.0, 0.0, 0.0, 0.0]}, "all zero", at_build_time=False),
    ]


SPECS = [
    Distribution(
        name="multinomial",
        cases=[dict(n=5, pvals=row) for row in WEIGHTS],
        edge_cases=[
            *(dict(n=1, pvals=row) for row in WEIGHTS),
            dict(n=0, pvals=WEIGHTS[0]),
            dict(n=257, pvals=WEIGHTS[1]),
            dict(n=10**9, pvals=[0.0, 1e-9, 2.0, 1e-6]),
        ],
        core_ndim=dict(pvals=1),
        reference=_make_multinomial_reference,
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=[*_make_invalid_weights("pvals"), Invalid(dict(n=-1), "n must be at least 0")],
        examples=[
            dict(n=200, pvals=WEIGHTS),
            dict(n=[[2], [3000]], pvals=WEIGHTS),
            dict(size=(5, 3), pvals=WEIGHTS, dtype="float32"),
        ],
        supports_rows=False,
    ),
    Distribution(
        name="choice",
        fixed=dict(size=2),
        cases=[dict(p=row) for row in WEIGHTS],
        core_ndim=dict(p=1),
        reference=lambda p: _make_pair_reference(p),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=_make_invalid_weights("p"),
        examples=[dict(size=(2, 50), p=WEIGHTS)],
        has_size=False,
        supports_rows=False,
    ),
    Distribution(
        name="categorical",
        fixed=dict(num_samples=2),
        cases=[dict(logits=np.log(row) + 1e4) for row in WEIGHTS[::2]],
        edge_cases=[dict(logits=[1.0, -INF, 0.0, 0.0])],
        core_ndim=dict(logits=1),
        reference=lambda logits: _make_pair_reference(special.softmax(logits)),
        dtypes=INTEGERS,
        gradient=None,
        invalid=[
            Invalid(dict(logits=[0.0, NAN, 0.0, 0.0]), "holds NaN", at_build_time=False),
            Invalid(dict(logits=[0.0, -NAN, 0.0, 0.0]), "holds NaN", at_build_time=False),
            Invalid(dict(logits=[0.0, INF, 0.0, 0.0]), r"\+inf", at_build_time=False),
            Invalid(dict(logits=[-INF] * 4), "all -inf", at_build_time=False),
        ],
        examples=[dict(logits=WEIGHTS.astype("float32"), num_samples=9, dtype="int32")],
        has_size=False,
        supports_rows=False,
    ),
    Distribution(
        name="choice distinct",
        method="choice",
        fixed=dict(size=3, replace=False),
        cases=[dict(p=row) for row in WEIGHTS[:2]],
        core_ndim=dict(p=1),
        reference=lambda p: _make_without_replacement_reference(p, 3),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=[Invalid(dict(p=[1.0, 0.0, 0.0, 0.0]), "only 1 that", at_build_time=False)],
        examples=[dict(a=[5.0, 6, 7, 8], p=WEIGHTS), dict(size=70, a=100)],
        has_size=False,
        supports_rows=False,
    ),
    Distribution(
        name="multinomial_wo_replacement",
        fixed=dict(n=3),
        cases=[dict(pvals=WEIGHTS[0]), dict(pvals=[1e-17, 1, 1e-17, 2e-17])],
        edge_cases=[dict(pvals=[3.0, 0, 1, 1, 5])],
        core_ndim=dict(pvals=1),
        reference=lambda pvals: _make_without_replacement_reference(pvals, 3),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=_make_invalid_weights("pvals"),
        supports_rows=False,
    ),
    Distribution(
        name="permutation",
        cases=[dict(n=4)],
        scalars=["n"],
        reference=lambda n: _make_permutation_reference(range(n)),
        dtypes=INTEGERS,
        gradient=None,
        invalid=[Invalid(dict(n=-1), "n must be at least 0", symbolic=False)],
        examples=[dict(size=(2,), n=90)],
        supports_rows=False,
    ),
    Distribution(
        name="shuffle_row_elements",
        cases=[dict(x=[0, 1, 2, 3]), dict(x=[7, 5, 6, 9])],
        core_ndim=dict(x=1),
        reference=lambda x: _make_permutation_reference(x),
        dtypes=["int64"],
        gradient=None,
        examples=[dict(x=WEIGHTS)],
        has_size=False,
        supports_rows=False,
    ),
]
