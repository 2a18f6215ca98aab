"""Pathwise gradients, against the quantile function with the quantile held fixed."""

from dataclasses import replace

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, select_names
from tests.helpers import assert_same, evaluate, scan
from tests.statistics import assert_not_significant

DIFFERENTIABLE = select_names(lambda distribution: distribution.gradient)
STEP = 1e-5
LARGE_COUNT = 20_000  # elements, where only the mean of a gradient can be checked


def create_variables(parameters, distribution):
    return {
        name: pytensor.shared(np.array(parameters[name]), name=name)
        for name in distribution.array_names
    }


def compute_cost(distribution, sample):
    """Return `sample`, or a quadratic in its classes if the reference has only its moments."""
    if distribution.gradient == "quantile":
        return sample
    rows = sample[:, None] if sample.ndim == 1 else sample
    return (rows * create_weights(rows.shape[1], pt)).sum(axis=1) ** 2 + rows[:, 0]


def create_weights(classes, library=np):
    return library.cos(library.arange(classes).astype("float64"))


def compute_expected_cost(distribution, case):
    mean, covariance = distribution.gradient(**case)
    mean = np.atleast_1d(mean)
    w = create_weights(len(mean))
    return w @ np.atleast_2d(covariance) @ w + (w @ mean) ** 2 + mean[0]


def differentiate_quantile(distribution, case, name, sample):
    """Return the derivative of each value by the parameter `name`, at a fixed tail probability."""
    reference = distribution.reference(**case)
    below, above = reference.cdf(sample), reference.sf(sample)

    def compute_quantiles(change):
        perturbed = distribution.reference(**case | {name: case[name] + change})
        return np.where(below < above, perturbed.ppf(below), perturbed.isf(above))

    step = STEP * (abs(case[name]) if 0 < abs(case[name]) < np.inf else 1)
    return (compute_quantiles(step) - compute_quantiles(-step)) / (2 * step)


def assert_gradients_match(distribution, case, sample, gradients):
    """`gradients` holds, by parameter, the gradient of the cost of each element of the sample."""
    if distribution.gradient == "quantile":
        for name, gradient in gradients.items():
            expected = differentiate_quantile(distribution, case, name, sample)
            tolerance = 1e-6 * np.abs(expected).mean() + 1e-9
            np.testing.assert_allclose(
                gradient, expected, 1e-5, tolerance, err_msg=f"{name} {case}"
            )
        return
    p_values = {}
    for name, gradient in gradients.items():
        # Towards another case, since a covariance must stay symmetric.
        value = np.asarray(case[name])
        for other in distribution.cases:
            direction = np.asarray(other[name]) - value if other is not case else value
            costs = [
                compute_expected_cost(distribution, case | {name: value + h * direction})
                for h in (STEP, -STEP)
            ]
            derivatives = (gradient * direction).reshape(len(sample), -1).sum(axis=1)
            error = derivatives.mean() - (costs[0] - costs[1]) / (2 * STEP)
            deviation = derivatives.std() / len(derivatives) ** 0.5 + 1e-8
            p_values[f"{name} at {case}, towards {other}"] = 2 * stats.norm.sf(
                abs(error / deviation)
            )
    assert_not_significant(p_values)


@pytest.mark.parametrize("by_moments", [False, True])
def test_check_detects_injected_error(by_moments):
    distribution = DISTRIBUTIONS["normal"]
    distribution = (
        replace(distribution, gradient=lambda avg, std: (avg, std**2))
        if by_moments
        else distribution
    )
    case, noise = distribution.cases[0], np.random.default_rng(0).standard_normal(LARGE_COUNT)
    sample = case["avg"] + case["std"] * noise
    by_sample = 2 * sample + 1 if by_moments else np.ones(LARGE_COUNT)
    expected = {"avg": by_sample, "std": by_sample * noise}
    assert_gradients_match(distribution, case, sample, expected)
    for name in expected:
        with pytest.raises(AssertionError, match=name):
            assert_gradients_match(
                distribution, case, sample, {name: expected[name] * (1.2 if by_moments else 1.0001)}
            )


def get_sample_count(distribution):
    return 500 if distribution.gradient == "quantile" else LARGE_COUNT


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradient_matches_reference(name):
    distribution = DISTRIBUTIONS[name]
    size = (get_sample_count(distribution),)
    inputs = create_variables(distribution.mix_cases(size), distribution)
    sample = distribution.draw(
        mrg.MRG_RandomStreams.from_seed(1), size, distribution.cases[0] | inputs
    )
    gradients = pt.grad(compute_cost(distribution, sample).sum(), list(inputs.values()))
    f = pytensor.function([], [sample, *gradients], mode="FAST_COMPILE")

    def evaluate_at(case):
        for key, variable in inputs.items():
            variable.set_value(distribution.broadcast_parameter(key, case[key], size).copy())
        return f()

    for case in distribution.cases:
        values, *derivatives = evaluate_at(case)
        assert_gradients_match(
            distribution, case, values, dict(zip(inputs, derivatives, strict=True))
        )
    for case in distribution.select_mixable(distribution.edge_cases):
        assert not any(np.isnan(derivative).any() for derivative in evaluate_at(case)), case


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@pytest.mark.usefixtures("python_linker")
@pytest.mark.filterwarnings("ignore:The `mode` argument of `scan`")
def test_gradient_in_scan_matches_reference(name):
    distribution, srng = DISTRIBUTIONS[name], mrg.MRG_RandomStreams.from_seed(1)
    case, steps, size = distribution.cases[0], 4, (get_sample_count(distribution) // 4,)
    inputs = create_variables(distribution.mix_cases((steps, *size), [case]), distribution)

    def step(*values):
        sample = distribution.draw(srng, size, case | dict(zip(inputs, values, strict=True)))
        return sample, compute_cost(distribution, sample)

    (samples, costs), updates = scan(step, list(inputs.values()), mode="FAST_COMPILE")
    gradients = pt.grad(costs.sum(), list(inputs.values()))
    f = pytensor.function([], [samples, *gradients], updates=updates, mode="FAST_COMPILE")
    for _ in range(2):
        values, *derivatives = (np.concatenate(result) for result in f())
        assert len(np.unique(values, axis=0)) == len(values)
        assert_gradients_match(
            distribution, case, values, dict(zip(inputs, derivatives, strict=True))
        )


def build_gradients(distribution, sampler, shape, size, **options):
    inputs = create_variables(distribution.mix_cases(shape, distribution.cases[:1]), distribution)
    sample = distribution.draw(sampler, size, distribution.cases[0] | inputs, **options)
    return pt.grad(
        compute_cost(distribution, sample.astype("float64")).sum(), list(inputs.values())
    )


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_broadcast_parameter_gets_summed_gradient(name):
    distribution = DISTRIBUTIONS[name]
    per_element, summed = (
        evaluate(build_gradients(distribution, mrg.Key(1), s, (50,))) for s in [(50,), ()]
    )
    for each, total in zip(per_element, summed, strict=True):
        np.testing.assert_allclose(total, each.sum(axis=0), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("mode", "distributions"),
    [("NUMBA", DIFFERENTIABLE), ("CVM", ["uniform", "gamma", "dirichlet"])],  # C compiles each op
    ids=["NUMBA", "CVM"],
)
@pytest.mark.filterwarnings("ignore:.*is faster on contiguous arrays")  # as PyTensor itself does
def test_linkers_give_equal_gradients(mode, distributions):
    graphs = [
        (name, gradient)
        for name in distributions
        for gradient in build_gradients(DISTRIBUTIONS[name], mrg.Key(1), (50,), (50,))
    ]
    labels, outputs = zip(*graphs, strict=True)
    results = zip(labels, evaluate(list(outputs), mode), evaluate(list(outputs)), strict=True)
    for name, actual, expected in results:
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    "name",
    select_names(
        lambda distribution: not distribution.gradient and "float64" in distribution.dtypes
    ),
)
def test_discrete_sample_has_zero_gradient(name):
    distribution, size = DISTRIBUTIONS[name], (20,)
    call = distribution.make_call(size, distribution.mix_cases(size)).convert_arrays(
        pytensor.shared
    )
    real = next(
        call.arguments[k] for k in distribution.array_names if call.arguments[k].dtype == "float64"
    )
    for dtype in ("float64", "int64"):
        total = call(mrg.MRG_RandomStreams(1), dtype=dtype).sum()
        value, gradient = evaluate([total, pt.grad(total * real.sum(), real)])
        assert_same(gradient, np.full(gradient.shape, float(value)))
