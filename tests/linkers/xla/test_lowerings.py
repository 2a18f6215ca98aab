"""Each family of lowering rules against the Python linker."""

import jax
import numpy as np
import pytensor.tensor as pt
import pytest
from pytensor import ifelse
from pytensor.compile.mode import Mode
from pytensor.raise_op import Assert
from pytensor.scan import until

import mrgstreams as mrg
from mrgstreams.linkers.numpy.linker import NumPyLinker
from mrgstreams.linkers.xla.lowerings.indexing import add_in_fixed_order
from tests import helpers
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same
from tests.linkers.xla.helpers import (
    REFERENCE,
    UNOPTIMIZED,
    assert_matches_reference,
    compile_function,
    evaluate_expressions,
    get_host_ops,
)

x, f, k, i, j = pt.dmatrix("x"), pt.fvector("f"), pt.lvector("k"), pt.lscalar("i"), pt.lscalar("j")
INPUTS = [x, f, k, i, j]
X = np.random.default_rng(0).normal(size=(5, 5))
F, K = np.float32([49, -2.5, 0.5, 3, 1.5]), np.array([4, 0, 4, -1, 2])
NAMES = {"x": x, "f": f, "k": k, "i": i, "j": j, "pt": pt, "np": np, "ifelse": ifelse}


def scan(*arguments, **options):
    return helpers.scan(*arguments, **options, return_updates=False)


FAMILIES = {
    "elementwise": """
        f * k; f + k.astype('int8'); k / 3; k // -3; k % -3; k ** 2; pt.exp(k.astype('int8'))
        pt.floor(f / np.float32(49)); pt.round(f, 'half_away_from_zero'); pt.round(f); k * 2**40
        pt.switch(k, f, x); pt.clip(f, 1, k); (k > 0) + (k > 2); ~(k > 0); pt.sigmoid(x); pt.erf(x)
        pt.eq(k + 2**24, np.float32(2**24 + 4)); x.sum(0); x.max(); x.argmax(1); k.prod(); k.any()
        f.sum(dtype='float64'); (k > 0).sum(); k.astype('uint8').min(); x.cumsum(1); x.var(1)
        pt.special.softmax(x, axis=1); pt.sort(k); pt.argsort(x); pt.grad(x.prod(), x)
    """,
    "shapes": """
        x.reshape((x.size // 25, -1)); pt.arange(x.shape[0] - 1); pt.zeros((i, 2)); pt.eye(i, j, 1)
        pt.arange(j, i, -1); pt.arange(0.5, i); pt.concatenate([f, k]); pt.tile(f, (i, 2)); x.T
        pt.split(x, [i, 5 - i], n_splits=2)[1]; pt.repeat(f, i); pt.repeat(f, abs(np.arange(5)))
        pt.stack([i, j]); pt.diag(f); pt.diag(x); pt.fill_diagonal(x, i); pt.roll(f, i); x.shape
    """,
    "indexing": """
        x[i]; x[-i, j - 1]; x[i:j]; x[j:i:-1]; x[::-2, i:]; x[-i::-2]; x[i:99]; x[j:i]; x[k]
        x[k, k]; x[i:, k]; x[k[:, None], k]; x[np.arange(5) > 2]; x[k.astype('int8')]
        x[i].set(f); x[i:j].inc(1); x[::-2, 1::3].set(7); x[j::-2].inc(f); x[k].inc(x)
        x[k].set(x); x[k, k].set(f); x[:, k].inc(f); x[pt.arange(x.shape[0]), k].inc(f)
        pt.inc_subtensor(x[k], x, ignore_duplicates=True); x[x > 0].set(0); x[f > 1].inc(2)
        x[k[1] : k[1] + 2]; k[k].inc(k)
    """,
    "linalg": """
        x @ x; pt.dot(f, x); pt.dot(k, k); pt.stack([x, -x]) @ x; pt.linalg.inv(x); pt.linalg.det(x)
        pt.linalg.solve(x, f); pt.linalg.solve(pt.stack([x, x.T]), x); pt.linalg.eigh(x)[0]
        pt.linalg.cholesky(x + 9 * pt.eye(5)); pt.linalg.svd(x, compute_uv=False)
        pt.linalg.solve_triangular(x, x, lower=True); pt.linalg.solve(x, f, assume_a='sym')
        pt.einsum('ij,kj->ik', x, x)
    """,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_expressions_match_python_linker(family):
    outputs = evaluate_expressions(FAMILIES[family], NAMES)
    calls = [(X, F, K, 1, 3), (X, F, K, 2, 4)][: 2 if family == "indexing" else 1]
    assert_matches_reference(INPUTS, outputs, *calls)


def test_shape_of_conditional_stays_static_in_scan():
    """Keras selects dropout with `ifelse`, and draws masks of the result's shape in each step."""

    def step(row, matrix, is_training):
        selected = ifelse(is_training, matrix * x.T, matrix)
        return mrg.Key(1).fold_in(row.argmax()).uniform(selected.shape) * row[0]

    outputs = {"masks": scan(step, x, non_sequences=[2 * x, i])}
    function = assert_matches_reference([x, i], outputs, (X, 0), (X, 1), mode="XLA")
    assert function.vm.trace_count == 1


def test_floor_division_floors_the_rounded_quotient():
    assert_same(compile_function([x], x // 0.1)([[1.0]]), [[10.0]])  # as in C; NumPy gives 9


def test_value_dependent_shapes_split_the_graph():
    outputs = evaluate_expressions("x[x > 0] * 2; pt.unique(k) + 1; x[: (x > 1).sum()]", NAMES)
    outputs["zeros"] = pt.zeros((k[k].max(),)) + x.sum()
    calls = (X, F, K, 0, 0), (-X, F, K // 2, 0, 0)
    host_ops = {"AdvancedSubtensor", "Unique"}
    assert_matches_reference(INPUTS, outputs, *calls, host_ops=host_ops)


@pytest.mark.parametrize(
    "index",
    [(K,), (slice(None), K[:, None], K), (K, slice(None, None, -1), K[::-1]), (K[:1], K[1:2])],
)
def test_fixed_order_scatter_matches_numpy(index):
    expected = np.arange(125, dtype="float32").reshape(5, 5, 5)
    values = np.random.default_rng(1).integers(9, size=expected[index].shape).astype("float32")
    wrapped = [entry if isinstance(entry, slice) else entry % 5 for entry in index]
    actual = np.array(jax.jit(lambda x, y: add_in_fixed_order(x, wrapped, y))(expected, values))
    np.add.at(expected, index, values)
    assert_same(actual, expected)


def build_loops():
    taps = scan(
        lambda row, later, older, last: pt.tanh(older * row + last) + later,
        sequences={"input": x, "taps": [0, 1]},
        outputs_info={"initial": x[:3], "taps": [-3, -1]},
    )
    truncated = scan(lambda row, h: pt.sin(h * row), x, x[0], truncate_gradient=2)
    nested = scan(lambda row: scan(lambda h: h * row, outputs_info=row, n_steps=i)[-1], x)
    return {
        "taps": taps,
        "last taps": taps[-3:],
        "nested": nested[-2:],
        "gradient": pt.grad(taps[-1].sum() + truncated[-1].sum(), x),
        "cursor": scan(lambda t, n: (n + 1, x[n : n + 2] * t), x[0, :3], [i - 1, None])[1],
        "window": scan(lambda t: x[t : t + 2].sum() + x[t, t], pt.arange(3)),
    }


@pytest.mark.parametrize("mode", [UNOPTIMIZED, "XLA"], ids=["unoptimized", "optimized"])
def test_scan_matches_python_linker(mode):
    assert_matches_reference([x, i], build_loops(), (X, 2), mode=mode)


@pytest.mark.parametrize("mode", [UNOPTIMIZED, "XLA"], ids=["unoptimized", "optimized"])
def test_until_matches_python_linker(mode):
    def build_loop():
        return scan(lambda n: ([2 * n, -n], until(n > j)), outputs_info=[i, None], n_steps=6)

    outputs = dict(zip("ab", build_loop(), strict=True))
    assert_matches_reference([i, j], outputs, (1, 0), (1, 5), (1, 999), mode=mode)
    last = assert_matches_reference(
        [i, j], {"last": build_loop()[0][-1]}, (1, 0), (1, 9), mode=mode
    )
    assert last.vm.trace_count == 1


def test_loops_that_change_shape_run_on_the_host():
    outputs = {
        "prefix": scan(lambda t: x[:t].sum(), pt.arange(3)),
        "truncated window": scan(lambda t: x[t : t + 2].sum(), pt.arange(5)),
        "no steps": scan(lambda h: h + 1, outputs_info=x, n_steps=i),
    }
    assert_matches_reference([x, i], outputs, (X, 0), host_ops={"Scan"})


@pytest.mark.parametrize("mode", [UNOPTIMIZED, "XLA"], ids=["unoptimized", "optimized"])
def test_ifelse_evaluates_one_branch(mode):
    source = """
        ifelse(i < 5, x[i] * 2, x[0]); ifelse(x.sum() > i, x[:2], x[1:]); ifelse(i, j, -j)
        ifelse(i > 99, x @ x[1:], x + 1)
    """
    outputs = evaluate_expressions(source, NAMES)
    assert_matches_reference([x, i, j], outputs, (X, -5, 1), (X, 7, 1), mode=mode)


@pytest.mark.parametrize(
    "expression",
    [
        *("x[i]", "x[k + i]", "x[:, k - i].inc(1)", "x[9]", "x + x[1:]", "x + x[: j + 1]"),
        *("x.reshape((i, -1))", "x[i:].max()", "x @ x[1:]", "Assert('no')(x, i < 0)"),
        *("scan(lambda t: x[t], k + i)", "pt.zeros((-i,))", "pt.specify_shape(x, (i, 5))"),
        *("mrg.Key(1).normal((3,), std=x[0, 0] * np.nan)", "x[np.array([True, False])]"),
    ],
)
def test_errors_match_numpy_linker(expression):
    output = eval(expression, NAMES | {"Assert": Assert, "scan": scan, "mrg": mrg})
    errors = []
    for mode in Mode(NumPyLinker(), None), UNOPTIMIZED:
        with pytest.raises((IndexError, ValueError, AssertionError)) as caught:
            compile_function(INPUTS, output, mode)(X, F, K, 7, 0)
        errors.append((caught.type, str(caught.value).splitlines()[0]))
    assert errors[0] == errors[1]


def test_user_subclass_is_not_lowered_as_its_base():
    class NegatedSort(pt.sort(x).owner.op.__class__):
        def perform(self, node, inputs, outputs):
            outputs[0][0] = -np.sort(inputs[0])

    node = pt.sort(x).owner
    op = object.__new__(NegatedSort)
    vars(op).update(vars(node.op))
    function = compile_function([x], op(x + 1) * 2)
    np.testing.assert_allclose(function(X), -np.sort(X + 1) * 2)
    assert get_host_ops(function) == {"NegatedSort"}


def test_draws_match_generator():
    generator, streams = mrg.Generator(5), mrg.MRG_RandomStreams.from_seed(5)
    draws = list(DRAWS.items())[::4]  # tests/linkers/test_jax.py calls the handler for all of them
    samples = compile_function([], [draw(streams) for _, draw in draws])()
    for (name, draw), sample in zip(draws, samples, strict=True):
        assert_same(sample, draw(generator), name)


def test_draws_in_scan_match_python_linker():
    def run_twice(mode):
        streams = mrg.MRG_RandomStreams(3)
        walk, updates = helpers.scan(
            lambda h: h + streams.normal(h.shape, std=abs(h)), outputs_info=x[:i], n_steps=3
        )
        function = compile_function([x, i], [walk, pt.grad(walk.sum(), x)], mode, updates=updates)
        return [*function(X, 2), *function(X, 2)]

    for actual, expected in zip(run_twice("XLA"), run_twice(REFERENCE), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-12)
