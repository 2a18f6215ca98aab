"""Tail-sensitive statistical tests. Each returns a p-value for `assert_not_significant`.

test_statistics.py injects faults that each test must detect.
"""

import warnings
from collections.abc import Mapping

import numpy as np
from scipy import special, stats

SIGNIFICANCE_LEVEL = 1e-4  # a test fails below this p-value

_MAX_ULPS = 4  # the allowed distance of a float from its exact value
_BODY_BINS = 64
_KS_POINTS = 1024
_MAX_EXACT_BINS = 4096  # an integer sample with at most this range gets one bin per value


def combine_p_values(p_values):
    """Return the Bonferroni-corrected minimum of `p_values`, valid under any dependence.

    NaN counts as 0.
    """
    p_values = np.nan_to_num(np.array(list(p_values), float), nan=0.0)
    return min(1.0, float(p_values.min()) * p_values.size) if p_values.size else 1.0


def assert_not_significant(p_values):
    """Assert that the combined p-value exceeds SIGNIFICANCE_LEVEL. `p_values` is keyed by label."""
    smallest = sorted(p_values.items(), key=lambda item: np.nan_to_num(item[1]))[:3]
    assert combine_p_values(p_values.values()) > SIGNIFICANCE_LEVEL, smallest


def assert_fits(sample, distribution):
    assert_not_significant({"fit": compute_fit_p_value(sample, distribution)})


def compute_fit_p_value(sample, distribution):
    """Test the fit of `sample` to `distribution` in the body, in both tails and at the extremes.

    `distribution` maps outcomes (numbers, or tuples for the rows of `sample`) to probabilities,
    or has the `cdf` and `sf` of a SciPy distribution. It is discrete if it also has a `pmf`. Two
    million samples suffice to detect a missing tail of mass 1e-5.
    """
    sample = np.asarray(sample)
    if isinstance(distribution, Mapping):
        return _fit_outcomes(sample, distribution)
    ordered = np.sort(sample, axis=None)
    if np.isnan(ordered[-1]):
        return 0.0
    # SciPy warns of harmless overflow far out in a tail. A NaN from it still fails the check.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return (
            _fit_discrete(ordered, distribution)
            if hasattr(distribution, "pmf")
            else _fit_continuous(ordered, distribution)
        )


def compute_frequency_p_value(count, trials, probability):
    """Test exactly whether an event of `probability` can occur `count` times in `trials`."""
    return _test_binomial(count, trials, probability, probability)


def compute_independence_p_value(first, second):
    """Test the independence of paired samples: jointly, by rank correlation, and cell by cell."""
    rows, columns = _assign_rank_bins(first), _assign_rank_bins(second)
    shape, trials = (rows.max() + 1, columns.max() + 1), len(rows)
    counts = np.bincount(rows * shape[1] + columns, minlength=np.prod(shape)).reshape(shape)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if 1 in counts.shape:
        raise ValueError("a sample that is constant cannot be tested for independence")
    probabilities = np.outer(counts.sum(axis=1), counts.sum(axis=0)).ravel() / trials**2
    correlation = np.corrcoef(rows, columns)[0, 1]
    return combine_p_values(
        [
            _test_binomial(counts.ravel(), trials, probabilities, probabilities),
            _test_deviance(counts.ravel(), trials * probabilities),
            2 * stats.norm.sf(abs(correlation) * trials**0.5),
        ]
    )


def _assign_rank_bins(sample):
    sample = np.ravel(sample).astype(float)
    levels = np.array([0.001, 0.01, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.99, 0.999])
    edges = np.sort(sample)[(levels * len(sample)).astype(int)]
    return np.searchsorted(np.unique(edges), sample)


def _test_binomial(counts, trials, minimum, maximum):
    """The exact two-sided binomial test, for probabilities between `minimum` and `maximum`."""
    lower_tail = stats.binom.cdf(counts, trials, np.clip(minimum, 0, 1))
    upper_tail = stats.binom.sf(np.subtract(counts, 1), trials, np.clip(maximum, 0, 1))
    return combine_p_values(2 * np.minimum(lower_tail, upper_tail).ravel())


def _test_deviance(counts, expected):
    """The G-test on the bins with enough samples. `_test_binomial` covers the others."""
    is_populated = counts + expected >= 40
    statistic = 2 * special.kl_div(counts[is_populated], expected[is_populated]).sum()
    return stats.chi2.sf(statistic, max(1, is_populated.sum()))


def _fit_outcomes(sample, distribution):
    outcomes, probabilities = (
        np.array(list(distribution)),
        np.array(list(distribution.values()), float),
    )
    if (
        sample.min() < outcomes.min()
        or sample.max() > outcomes.max()
        or not _is_integer_valued(sample)
    ):
        return 0.0
    codes, outcome_codes = (
        (values.astype(np.int64) - outcomes.min()).reshape(len(values), -1)
        @ (np.ptp(outcomes) + 1) ** np.arange(outcomes[0].size)
        for values in (sample, outcomes)
    )
    codes.sort()
    counts = np.searchsorted(codes, outcome_codes, "right") - np.searchsorted(
        codes, outcome_codes, "left"
    )
    if counts.sum() != len(sample):
        return 0.0
    rare = probabilities * len(sample) < 20
    return combine_p_values(
        [
            compute_frequency_p_value(counts, len(sample), probabilities),
            compute_frequency_p_value(counts[rare].sum(), len(sample), probabilities[rare].sum()),
            _test_deviance(counts, len(sample) * probabilities),
        ]
    )


def _is_integer_valued(sample):
    return sample.dtype.kind != "f" or (np.isfinite(sample) & (sample == np.rint(sample))).all()


def _get_exact_interval(x):
    return x, x


def _fit_discrete(ordered, distribution):
    if not _is_integer_valued(ordered):
        return 0.0
    ordered = ordered.astype(np.int64)
    minimum, maximum = int(ordered[0]), int(ordered[-1])
    if maximum - minimum <= _MAX_EXACT_BINS:
        return _fit_bins(
            ordered, np.arange(minimum - 1, maximum + 1), distribution, _get_exact_interval
        )
    p_values = [_fit_bins(ordered, _choose_bin_edges(ordered), distribution, _get_exact_interval)]
    body = ordered[:: -(-len(ordered) // _BODY_BINS)]
    if np.diff(body).min() > 10_000:  # the low bits must be uniform, which bins cannot test
        p_values.append(_fit_outcomes(ordered & 15, dict.fromkeys(range(16), 1 / 16)))
    return combine_p_values(p_values)


def _fit_continuous(ordered, distribution):
    """Treat each float as the interval of reals that round, underflow or overflow to near it."""
    limits = np.finfo(ordered.dtype)
    ordered = np.clip(ordered, limits.min, limits.max).astype(float, copy=False)

    def get_interval(x):
        tolerance = _MAX_ULPS * float(limits.eps) * np.abs(x) + float(limits.smallest_normal)
        left = np.where(x == limits.min, -np.inf, x - tolerance)
        return left, np.where(x == limits.max, np.inf, x + tolerance)

    return _fit_bins(ordered, _choose_bin_edges(ordered), distribution, get_interval)


def _choose_bin_edges(ordered):
    """Return the edges of equal bins in the body, and of bins that halve towards each extreme.

    The edges are order statistics of the sample, so the distribution needs no quantile function.
    """
    count = len(ordered)
    tail = 2 ** np.arange(max(1, (count // _BODY_BINS).bit_length() - 1)) - 1
    body = np.arange(1, _BODY_BINS) * count // _BODY_BINS
    return np.unique(ordered[np.concatenate([tail, body, count - 1 - tail])])


def _fit_bins(ordered, edges, distribution, get_interval):
    """Combine tests of each bin, each tail, all bins jointly, and the Kolmogorov-Smirnov distance.

    `get_interval` returns the lower and upper bounds of the reals that a sample value
    represents.
    """
    trials, below = len(ordered), np.searchsorted(ordered, edges, "right")
    left, right = get_interval(edges)
    # Each is a pair of lower and upper bounds.
    cdf = distribution.cdf(left), distribution.cdf(right)
    sf = distribution.sf(right), distribution.sf(left)

    counts, is_lower = np.diff(below), cdf[1][1:] < 0.5
    minimum = np.where(is_lower, cdf[0][1:] - cdf[1][:-1], sf[0][:-1] - sf[1][1:])
    maximum = np.where(is_lower, cdf[1][1:] - cdf[0][:-1], sf[1][:-1] - sf[0][1:])

    top = ordered[-1:]
    below_maximum = top - 1 if top.dtype.kind == "i" else get_interval(top)[0]
    maximum_tail = [0.0], distribution.sf(below_maximum)
    tails = np.hstack([below, trials - below, trials - np.searchsorted(ordered, top)])

    points = np.unique(ordered[:: -(-trials // _KS_POINTS)])
    empirical_cdf = np.searchsorted(ordered, points, "right") / trials
    lowest, highest = map(distribution.cdf, get_interval(points))
    distance = np.max([empirical_cdf - highest, lowest - empirical_cdf])
    return combine_p_values(
        [
            _test_binomial(counts, trials, minimum, maximum),
            _test_binomial(tails, trials, *np.hstack([cdf, sf, maximum_tail])),
            _test_deviance(
                counts, np.clip(counts, trials * minimum, trials * np.maximum(maximum, 0))
            ),
            stats.kstwobign.sf(distance * trials**0.5),
        ]
    )
