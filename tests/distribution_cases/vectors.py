"""The distributions whose elements are vectors."""

import numpy as np
from scipy import stats

from tests.distribution_cases.schema import INF, NAN, Distribution, Invalid

_MEANS = np.array([[1.0, -2.0, 0.5], [0.0, 0.0, 0.0], [3.0, 1.0, -1.0]])
_FACTORS = np.array(
    [
        [[2.0, 0, 0], [0.5, 1, 0], [-1, 0.25, 1.5]],
        [[0.5, 0, 0], [-2, 3, 0], [1, 1, 0.25]],
        [[1.0, 0, 0], [0, 1, 0], [0, 0, 1]],
    ]
)
_SINGULAR = np.array([[1.0, 0, 0], [2, 0, 0], [-1, 3, 0]])
_DIRECTIONS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, -1, 0], [0, 1, 1], [2, 1, -3]])


def _make_dirichlet_reference(alpha):
    """Each marginal is beta, and so is x0 / (x0 + x1)."""
    alpha = np.asarray(alpha)
    projections = [
        (lambda x, k=k: x[:, k], stats.beta(a, np.delete(alpha, k).sum()))
        for k, a in enumerate(alpha)
    ]
    if alpha.min() >= 0.5 and alpha.max() < 100:
        projections.append((lambda x: x[:, 0] / (x[:, 0] + x[:, 1]), stats.beta(*alpha[:2])))
    return projections


def _compute_dirichlet_moments(alpha):
    mean = alpha / np.sum(alpha)
    return mean, (np.diag(mean) - np.outer(mean, mean)) / (np.sum(alpha) + 1)


def _make_normal_reference(mean, cov):
    """The projections on six directions determine the six entries of the covariance."""
    return [
        (lambda x, w=w: x @ w.astype(x.dtype), stats.norm(w @ mean, np.sqrt(w @ cov @ w)))
        for w in _DIRECTIONS
    ]


SPECS = [
    Distribution(
        name="dirichlet",
        cases=[dict(alpha=[2.5, 1.0, 4.0]), dict(alpha=[0.5, 0.75, 1.5])],
        edge_cases=[dict(alpha=[0.01, 0.02, 0.001]), dict(alpha=[1e6, 3e6, 0.25])],
        core_ndim=dict(alpha=1),
        reference=_make_dirichlet_reference,
        gradient=_compute_dirichlet_moments,
        invalid=[
            *(
                Invalid(dict(alpha=[1.0, x, 1.0]), "alpha must be at least 0")
                for x in (-1.0, NAN, INF)
            ),
            *(
                Invalid(dict(alpha=[0.0, x, 0.0]), "alpha must have a positive")
                for x in (0.0, 1e-305)
            ),
        ],
    ),
    Distribution(
        name="multivariate_normal",
        cases=[dict(mean=m, cov=f @ f.T) for m, f in zip(_MEANS, _FACTORS, strict=True)],
        edge_cases=[dict(mean=_MEANS[0], cov=_SINGULAR @ _SINGULAR.T)],
        core_ndim=dict(mean=1, cov=2),
        reference=_make_normal_reference,
        gradient=lambda mean, cov: (mean, cov),
        invalid=[
            Invalid(dict(mean=[0.0, INF, 0.0]), "mean must be finite"),
            Invalid(dict(cov=np.diag([1.0, NAN, 1.0])), "cov must be finite"),
            Invalid(dict(cov=_FACTORS[0]), "cov must be symmetric"),
            Invalid(dict(cov=2 * np.eye(3) - 1), "cov must be positive semidefinite"),
        ],
    ),
    Distribution(
        name="multivariate_normal chol",
        method="multivariate_normal",
        cases=[dict(mean=m, chol=f) for m, f in zip(_MEANS[:2], _FACTORS[:2], strict=True)],
        core_ndim=dict(mean=1, chol=2),
        reference=lambda mean, chol: _make_normal_reference(mean, chol @ chol.T),
        gradient=lambda mean, chol: (mean, chol @ chol.T),
        invalid=[Invalid(dict(chol=_FACTORS[0].T), "chol must be lower triangular")],
    ),
]
