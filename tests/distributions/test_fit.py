"""Each distribution fits its reference, and has independent elements."""

import numpy as np
import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, SIZE, select_names
from tests.helpers import assert_same
from tests.statistics import (
    assert_not_significant,
    compute_fit_p_value,
    compute_independence_p_value,
)

N = 2 * 10**6  # enough to resolve a tail of 1e-5
END_LENGTH = 20_000
FITTED = [(name, None) for name in DISTRIBUTIONS] + [
    (name, "float32") for name in select_names(lambda distribution: distribution.is_continuous)
]


def get_views(reference):
    return reference if isinstance(reference, list) else [(lambda x: x, reference)]


@pytest.mark.parametrize(("name", "dtype"), FITTED)
def test_sample_fits_reference(name, dtype):
    distribution, generator, p_values = DISTRIBUTIONS[name], mrg.Generator(0), {}
    options = {"dtype": dtype} if dtype else {}
    # Integer vectors are slower to draw and to count, and test_selection.py tests their tails.
    count = (
        N
        if distribution.is_continuous or distribution.draw(mrg.Generator(0), 1).ndim == 1
        else N // 10
    )
    for case in distribution.get_all_cases(dtype):
        sample = distribution.draw(generator, count, case, **options)
        exact = {k: np.float32(v).astype(float) for k, v in case.items()} if dtype else case
        for index, (view, reference) in enumerate(get_views(distribution.reference(**exact))):
            values, label = view(sample), f"{case}, view {index}"
            p_values[label] = compute_fit_p_value(values, reference)
            if case is distribution.cases[0]:
                p_values[f"{label}, first"] = compute_fit_p_value(values[:END_LENGTH], reference)
                p_values[f"{label}, last"] = compute_fit_p_value(values[-END_LENGTH:], reference)
    assert_not_significant(p_values)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_elements_are_independent(name):
    generator, count = mrg.Generator(0), 2**17
    first, second = (
        DISTRIBUTIONS[name].draw(generator, count).reshape(count, -1)[:, 0] for _ in range(2)
    )
    p_values = {"the next draw": compute_independence_p_value(first, second)}
    for lag in (1, 256, count // 2):  # neighbours, steps of one substream, and paired normals
        pairs = first.reshape(-1, 2, lag)
        p_values[f"lag {lag}"] = compute_independence_p_value(pairs[:, 0], pairs[:, 1])
    assert_not_significant(p_values)


@pytest.mark.parametrize("name", select_names(lambda distribution: distribution.is_continuous))
def test_float64_samples_have_no_ties(name):
    """With 31 bits there would be about 60."""
    sample = np.sort(DISTRIBUTIONS[name].draw(mrg.Generator(1), 2**19).reshape(2**19, -1)[:, 0])
    assert np.diff(sample).all()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_dtypes_give_the_same_sample(name):
    distribution = DISTRIBUTIONS[name]
    default = distribution.draw(mrg.Generator(0), SIZE)
    assert default.dtype == distribution.dtypes[0]
    for dtype in distribution.dtypes[1:]:
        sample = distribution.draw(mrg.Generator(0), SIZE, dtype=dtype)
        assert sample.dtype.name == dtype and sample.shape == default.shape
        if not distribution.is_continuous:
            assert_same(sample, default.astype(sample.dtype))
        elif dtype != "float32":
            # Rounded, or moved to the next value where that would have been a bound.
            single = distribution.draw(mrg.Generator(0), SIZE, dtype="float32")
            rtol, atol = (2**-10, 2**-24) if dtype == "float16" else (2**-7, 0)
            np.testing.assert_allclose(sample.astype("float32"), single, rtol=rtol, atol=atol)
