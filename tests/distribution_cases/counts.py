"""Masks and counts."""

from scipy import stats

from tests.distribution_cases.schema import INF, INTEGERS, NAN, REALS, Distribution, Invalid


class NormalApproximation:
    """The reference for a count too large for SciPy, which is indistinguishable from a normal."""

    def __init__(self, mean, variance):
        normal = stats.norm(mean, variance**0.5)
        self.cdf, self.sf, self.pmf = normal.cdf, normal.sf, normal.pdf


SPECS = [
    Distribution(
        name="mask",
        method="binomial",
        fixed=dict(n=1),
        cases=[dict(p=0.3), dict(p=0.9)],
        edge_cases=[dict(p=2e-5), dict(p=1 - 2e-5), dict(p=0.0), dict(p=1.0)],
        reference=lambda p: stats.bernoulli(p),
        dtypes=(*INTEGERS, "bool", *REALS),
        gradient=None,
        # As in Theano, a symbolic p outside [0, 1] acts as 0 or 1.
        invalid=[
            Invalid(dict(p=1.5), "p must"),
            Invalid(dict(p=NAN), "p must|NaN"),
        ],
        examples=[dict(size=(31, 11), p=0.3, dtype="bool")],
    ),
    Distribution(
        name="bernoulli",
        cases=[dict(p=0.3), dict(p=0.9)],
        reference=lambda p: stats.bernoulli(p),
        dtypes=("int64", "bool", "float32"),
        gradient=None,
        invalid=[Invalid(dict(p=-0.1), "p must"), Invalid(dict(p=NAN), "p must")],
    ),
    Distribution(
        name="binomial",
        cases=[dict(n=5, p=0.5), dict(n=40, p=0.1), dict(n=1000, p=0.7)],
        edge_cases=[
            dict(n=1, p=0.7),
            dict(n=16, p=0.5),
            dict(n=160, p=0.951),
            dict(n=2**62, p=1e-18),
            dict(n=10**7, p=0.5),
            dict(n=2**63 - 1, p=0.6),
        ],
        reference=lambda n, p: (
            stats.binom(n, p) if n * p < 1e12 else NormalApproximation(n * p, n * p * (1 - p))
        ),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=[
            Invalid(dict(p=1.5), "p must"),
            Invalid(dict(p=NAN), "p must"),
            Invalid(dict(n=-1), "n must"),
            Invalid(dict(n=0.5), "n must hold integers", TypeError, symbolic=False),
        ],
    ),
    Distribution(
        name="poisson",
        cases=[dict(lam=4.0), dict(lam=0.3), dict(lam=200.0)],
        edge_cases=[dict(lam=lam) for lam in (2e-5, 7.99, 8.0, 1e5, 1e16, 9.223372e18)],
        reference=lambda lam: stats.poisson(lam) if lam < 1e12 else NormalApproximation(lam, lam),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=[Invalid(dict(lam=lam), "lam must") for lam in (-1.0, NAN, 9.3e18)],
    ),
    Distribution(
        name="geometric",
        cases=[dict(p=0.4), dict(p=0.02)],
        edge_cases=[dict(p=p) for p in (1 - 2e-5, 2.4e-10, 2.3e-10, 5e-18)],
        reference=lambda p: stats.geom(p),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=[Invalid(dict(p=p), "p must") for p in (0.0, 4e-18, 1.5, NAN)],
    ),
    Distribution(
        name="negative_binomial",
        cases=[dict(n=2.5, p=0.5), dict(n=0.4, p=0.1), dict(n=300.0, p=0.7)],
        edge_cases=[
            dict(n=1e-4, p=1e-3),
            dict(n=1.0, p=0.1),
            dict(n=3.0, p=1e-16),
            dict(n=1e9, p=1 - 1e-8),
            dict(n=1e18, p=0.2),
        ],
        reference=lambda n, p: (
            stats.nbinom(n, p)
            if n < 1e12
            else NormalApproximation(n * (1 - p) / p, n * (1 - p) / p**2)
        ),
        dtypes=(*INTEGERS, *REALS),
        gradient=None,
        invalid=[
            *(Invalid(dict(n=n), "n must") for n in (0.0, INF, NAN)),
            *(Invalid(dict(p=p), "p must lie") for p in (0.0, 1.5, NAN)),
            Invalid(dict(p=1e-18), "fit in int64"),
        ],
    ),
]
