"""Each count is the exact quantile of its uniform."""

import itertools

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import mrgstreams as mrg
from tests.distributions.exact_counts import (
    ExactCount,
    create_table_for_uniforms,
    draw_from_table,
    mp,
)
from tests.helpers import ROOT, assert_same, evaluate
from tests.statistics import assert_fits, assert_not_significant, compute_independence_p_value
from tools import count_quantiles

N = 100_000
LARGEST = 2**63 - 1

MEANS = [1e-15, 0.02, 1.0, 7.999, 8.0, 11.3, 50.5, 700.0, 2.0**14, 2.0**20, 2.0**20 + 1]
MEANS += [1e10 + 0.3, 1e16, 9.223372e18]
TRIALS = [(2, 0.5), (3, 1e-9), (15, 0.5), (16, 0.5), (17, 0.51), (40, 0.2), (60, 0.97)]
TRIALS += [(130, 0.5), (1000, 0.7), (6_000_000, 0.3), (LARGEST, 5e-19), (LARGEST, 1 - 2**-53)]
TRIALS += [(10**12, 0.999), (2**55 + 1, 0.5), (LARGEST, 0.3), (LARGEST - 2**40, 0.9)]
CASES = [dict(lam=lam) for lam in MEANS] + [dict(n=n, p=p) for n, p in TRIALS]


def get_method(case):
    return "poisson" if "lam" in case else "binomial"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_count_changes_where_survival_function_crosses_uniform(case):
    """The uniforms approach each step from both sides, as far into the tails as can be drawn."""
    distribution = ExactCount(**case)
    deviation = mp.sqrt(distribution.variance)
    counts = {int(distribution.mean + w * max(deviation, 3) / 3) for w in range(-28, 29)}
    minimum_gap = max(1e-8, 1e-14 * float(deviation))  # as a fraction of one count
    gaps = [gap for gap in (0.3, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7) if gap > minimum_gap] + [
        minimum_gap
    ]
    uniforms = [0, 1]
    for k in counts:
        below, at, above = distribution.sf(k + 1), distribution.sf(k), distribution.sf(k - 1)
        step_width = min(at - below, above - at) or above - below
        # In a far tail, the grid of uniforms is too coarse for that gap.
        uniforms += [at + s * max(gap * step_width, 2**-62) for gap in gaps for s in (-1, 1)]
    table, uniforms = create_table_for_uniforms(uniforms)
    sample = draw_from_table(table, get_method(case), **case)
    for k, uniform in zip(sample.tolist(), uniforms, strict=True):
        at, above = distribution.sf(k), distribution.sf(k - 1)
        tolerance = minimum_gap / 2 * min(above - at, uniform, 1 - uniform)
        assert at - tolerance <= uniform < above + tolerance, (k, uniform)
    arrays = {name: np.full(len(table), value) for name, value in case.items()}
    assert_same(draw_from_table(table, get_method(case), **arrays), sample)


def assert_inverts(sample, distribution):
    uniform = mrg.Generator(0).uniform(N)
    assert (distribution.sf(sample) <= uniform).all() and (
        uniform < distribution.sf(sample - 1)
    ).all()


def test_counts_match_scipy_quantiles():
    rng = np.random.default_rng(0)
    lam, n = np.exp(rng.uniform(-3, 11, N)), np.exp(rng.uniform(0, 12, N)).astype(int)
    p, rare = rng.beta(0.5, 0.5, N), np.exp(rng.uniform(-15, 0, N))
    assert_inverts(mrg.Generator(0).poisson(lam=lam), stats.poisson(lam))
    assert_inverts(mrg.Generator(0).binomial(n=n, p=p), stats.binom(n, p))
    assert_inverts(mrg.Generator(0).geometric(p=rare), stats.geom(rare))


@pytest.mark.parametrize(
    "method, fixed, name, values",
    [
        *[("poisson", {}, "lam", (lam, 1.01 * lam)) for lam in (0.5, 7.95, 100, 1e6, 1e18)],
        *[("binomial", dict(n=n), "p", (0.497, 0.502)) for n in (1, 2, 16, 10**4, LARGEST)],
        ("binomial", dict(p=0.9), "n", (100, 101)),
        *[("geometric", {}, "p", (p, p / 1.01)) for p in (0.5, 1.005 * 2**-32, 1e-17)],
        *[("negative_binomial", dict(n=n), "p", (0.3, 0.297)) for n in (0.5, 20)],
    ],
)
def test_nearby_parameters_give_nearby_samples(method, fixed, name, values):
    low, high = (getattr(mrg.Generator(0), method)(N, **fixed, **{name: v}) for v in values)
    assert np.corrcoef(low, high)[0, 1] > 0.98
    assert method == "geometric" or (low <= high).all()


@pytest.mark.parametrize(
    "method, case",
    [
        ("poisson", dict(lam=9e18)),
        ("binomial", dict(n=2**55, p=0.5)),
        ("binomial", dict(n=LARGEST, p=0.999)),
        ("geometric", dict(p=5e-18)),
        ("negative_binomial", dict(n=2, p=1e-17)),
    ],
)
def test_low_bits_of_large_counts_are_uniform(method, case):
    sample = getattr(mrg.Generator(0), method)(N, **case)
    for shift in (0, 8):
        assert_fits(sample >> shift & 255, dict.fromkeys(range(256), 1 / 256))
    assert_not_significant(
        {"low and high bits": compute_independence_p_value(sample & 1023, sample)}
    )


def test_degenerate_parameters_give_constant_counts():
    generator = mrg.Generator(0)
    for size in (1, 1000):
        assert not generator.poisson(size, lam=0).any()
        assert not generator.poisson(size, lam=5e-324).any()
        assert (generator.geometric(size, p=1) == 1).all()
        assert not generator.negative_binomial(size, n=1e300, p=1).any()
        for n, p in itertools.product([0, 4, LARGEST], [0, 5e-324, 1]):
            assert (generator.binomial(size, n=n, p=p) == n * int(p)).all()


def test_largest_geometric_fits_in_int64():
    table, (uniform,) = create_table_for_uniforms([0])
    (sample,) = draw_from_table(table, "geometric", p=5e-18)
    assert sample == pytest.approx(float(-mp.log(uniform) / 5e-18), rel=1e-9)


@pytest.mark.parametrize("interface", [mrg.MRG_RandomStreams, mrg.MRG_RandomStreams.from_seed])
@pytest.mark.parametrize("p", [0.3, 0.75 - 1e-8, np.float32(0.3), np.float64(0.7), 2e-9])
@pytest.mark.parametrize("floatX", ["float32", "float64"])
def test_one_trial_is_bernoulli_for_any_type_of_n(interface, p, floatX):
    """The uniforms lie so near p that each rounding mode gives a different mask."""
    table, _ = create_table_for_uniforms(
        [mp.mpf(float(p)) + s * 1.1**-k for k in range(100, 400) for s in (-1, 1)]
    )
    with pytensor.config.change_flags(floatX=floatX):
        mask = draw_from_table(table, "binomial", interface(1), n=1, p=p)
        assert 0 < mask.sum() < len(mask)
        for n in (np.ones(len(table), "int8"), pt.constant(0) + 1):
            assert_same(draw_from_table(table, "binomial", interface(1), n=n, p=p), mask)


def test_theano_conventions_accept_any_symbolic_p_for_one_trial():
    n, p = pt.lvector(), pt.dvector()
    sample = mrg.MRG_RandomStreams(1).binomial(n=n, p=p)
    values = {p: [-np.inf, -0.1, 1.1, np.inf, 1.0]}
    assert_same(sample.eval(values | {n: [1, 1, 1, 1, 9]}, mode="FAST_COMPILE"), [0, 0, 1, 1, 9])
    with pytest.raises(ValueError, match=r"p must lie in \[0, 1\]"):
        sample.eval(values | {n: [1, 1, 2, 1, 9]}, mode="FAST_COMPILE")


@pytest.mark.parametrize("n", [10**18, [10**18], pt.constant(10**18)])
def test_theano_conventions_do_not_round_p_for_many_trials(n):
    with pytensor.config.change_flags(floatX="float32"):
        sample = evaluate(mrg.MRG_RandomStreams(1).binomial((100,), n=n, p=0.1))
    assert abs(sample.mean() - 1e17) < 1.5e8  # 5 standard errors, where rounding would give 50


def test_series_header_matches_its_generator():
    path = ROOT / "mrgstreams/csrc/math/count_series.h"
    assert path.read_text() == count_quantiles.generate_header()
