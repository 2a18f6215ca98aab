"""Multinomials with many trials or an array of trials, and single trials on long rows."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mrgstreams as mrg
from tests.distribution_cases import WEIGHTS
from tests.distributions.exact_counts import create_table_for_uniforms, draw_from_table, mp
from tests.helpers import assert_same, evaluate
from tests.statistics import assert_fits

LARGEST = 2**63 - 1
CONSTRUCTORS = [mrg.MRG_RandomStreams, mrg.MRG_RandomStreams.from_seed]


@pytest.mark.parametrize(
    ("rows", "classes", "n"), [(1, 2, 257), (700, 5, 10**4), (3, 20, 321), (20, 2500, 10**6)]
)
def test_many_trials_use_one_binomial_per_class(rows, classes, n):
    p = np.random.default_rng(0).dirichlet(np.full(classes, 0.5), rows)
    counts = mrg.Generator(0).multinomial(n=n, pvals=p)
    assert (counts.sum(axis=1) == n).all()
    distribution = stats.binom(counts.cumsum(axis=1)[:, 1:], (p / p.cumsum(axis=1))[:, 1:])
    uniform, later_counts = mrg.Generator(0).uniform((classes, rows)).T[:, 1:], counts[:, 1:]
    assert (distribution.sf(later_counts) <= uniform).all() and (
        uniform < distribution.sf(later_counts - 1)
    ).all()


@pytest.mark.parametrize(("classes", "n"), [(2, 256), (20, 320), (5000, 80_000)])
def test_few_trials_match_categorical_draws(classes, n):
    p = np.random.default_rng(0).dirichlet(np.ones(classes), 3)
    indices = mrg.Generator(0).choice(size=n, p=p)
    expected = [np.bincount(row, minlength=classes) for row in indices]
    assert_same(mrg.Generator(0).multinomial(n=n, pvals=p), expected)


def test_theano_conventions_draw_every_trial():
    counts = evaluate(mrg.MRG_RandomStreams(1).multinomial(n=10**5, pvals=WEIGHTS[:2]))
    indices = evaluate(mrg.MRG_RandomStreams(1).choice(size=10**5, p=WEIGHTS[:2]))
    assert_same(counts, [np.bincount(row, minlength=4) for row in indices])
    with pytest.raises(ValueError, match=r"2\*\*40.*from_seed"):
        mrg.MRG_RandomStreams(1).multinomial(n=2**50, pvals=[1.0])


@pytest.mark.parametrize("rare", [0, 1, 2])
def test_class_below_rounding_of_sum_keeps_its_probability(rare):
    counts = mrg.Generator(0).multinomial(20_000, n=LARGEST, pvals=np.insert([1.0, 2], rare, 1e-18))
    assert (counts.sum(axis=1) == LARGEST).all()
    assert_fits(counts[:, rare], stats.poisson(LARGEST * 1e-18 / 3))
    assert_fits(counts[:, rare - 1] & 63, dict.fromkeys(range(64), 1 / 64))


def test_degenerate_rows_get_every_trial():
    p = [[0, 0, 5e-324], [1e308, 0, 0], [0, 1, 0]]
    assert_same(mrg.Generator(0).multinomial(n=LARGEST, pvals=p), np.sign(p).astype(int) * LARGEST)
    assert mrg.Generator(0).multinomial(n=[0, LARGEST], pvals=[3]).tolist() == [[0], [LARGEST]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(pvals=[[1, 1], [2, -1]]), "row 1 .* negative"),
        (dict(pvals=[0, 0]), "all zero"),
        (dict(pvals=np.ones((2, 0))), "no classes"),
        (dict(pvals=[1, 1], dtype="int16"), "wider dtype"),
        (dict(pvals=[1, 1], size=3), "n has shape .* does not broadcast"),
    ],
)
def test_many_trials_validate_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        mrg.Generator(0).multinomial(n=[10**9, 10**9], **arguments)


@given(
    st.lists(st.sampled_from([0, 1, 2, 40, 256, 257, 2400, 2401, 10**7]), min_size=1, max_size=3),
    st.sampled_from([1, 7, 600]),
    st.sampled_from([1, 3, 150]),
    st.sampled_from(["int64", "float32"]),
)
def test_row_depends_only_on_its_own_trials(trials, rows, classes, dtype):
    rng = np.random.default_rng(0)
    n, p = rng.choice(trials, rows), rng.random((rows, classes))
    counts = mrg.Generator(0).multinomial(n=n, pvals=p, dtype=dtype)
    for trial_count in set(trials):
        expected = mrg.Generator(0).multinomial(n=trial_count, pvals=p, dtype=dtype)
        assert_same(counts[n == trial_count], expected[n == trial_count])


@pytest.mark.parametrize("interface", CONSTRUCTORS)
@pytest.mark.parametrize("n", [[3, 0, 50], [1000, 2, 1], [1000, 200, 1]])
def test_state_advances_by_the_longest_row(interface, n):
    def get_state_after(n):
        srng = interface(1)
        evaluate(srng.multinomial(n=n, pvals=WEIGHTS, nstreams=5))
        return srng.get_state()["states"]

    longest = 200 if 200 in n and interface is not mrg.MRG_RandomStreams else max(n)
    assert_same(get_state_after(n), get_state_after(longest))


def test_symbolic_trials_broadcast_against_rows():
    n, p, trials = pt.icol(), pt.dmatrix(), np.array([[4], [10**9]], "int32")
    counts = mrg.Key(0).multinomial(n=n, pvals=p).eval({n: trials, p: WEIGHTS}, mode="FAST_COMPILE")
    expected = mrg.Generator(0).multinomial(n=trials, pvals=WEIGHTS)
    assert expected.shape == (2, 3, 4) and (expected.sum(axis=-1) == trials).all()
    assert_same(counts, expected)


@pytest.mark.parametrize("interface", CONSTRUCTORS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("total", [1, 1 - 5e-5, 1 - 1e-4, 1 + 1e-4, 7])
def test_single_trial_is_independent_of_memory_layout(interface, dtype, total):
    """Only contiguous rows are summed out of order. The uniforms lie at the ends of classes."""
    p = (np.random.default_rng(0).dirichlet(np.full(300, 0.3)) * total).astype(dtype)
    ends = p.cumsum(dtype=float) / p.sum(dtype=float)
    table, _ = create_table_for_uniforms(
        [mp.mpf(end) + gap for end in ends for gap in (-1e-5, -1e-16, 0, 1e-16)]
    )
    rows = np.tile(p, (len(table), 1))
    layouts = [pytensor.shared(array, borrow=True) for array in (rows, np.asfortranarray(rows))]
    assert_same(
        *(draw_from_table(table, "multinomial", interface(1), pvals=pvals) for pvals in layouts)
    )


@pytest.mark.parametrize(
    ("bad", "message"), [(-1e-9, "negative"), (np.nan, "NaN"), (np.inf, "inf")]
)
def test_single_trial_validates_every_weight(bad, message):
    for index in (0, 130, 199):
        p = np.ones((3, 200))
        p[2, index] = bad
        with pytest.raises(ValueError, match=f"row 2 .*{message}"):
            mrg.Generator(0).multinomial(n=1, pvals=p)
