"""A scan's gradient stores samples instead of states, with no change to its value."""

import tracemalloc

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.scan.op import Scan
from pytensor.scan.utils import until

import mrgstreams as mrg
from tests.helpers import scan

REWRITING_MODE = Mode("py", "fast_run").excluding("fusion")  # whose Python code is slow


def measure_peak_bytes(f, *arguments):
    tracemalloc.start()
    try:
        f(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def stores_states(f):
    """Return whether a gradient scan iterates over a sequence of tables."""
    scans = [node for node in f.maker.fgraph.apply_nodes if isinstance(node.op, Scan)]
    return any(v.dtype == "int32" for node in scans for v in node.op.outer_seqs(node.inputs))


def test_dropout_gradient_does_not_store_tables():
    srng, x, w = mrg.MRG_RandomStreams(1), pt.dtensor3(), pt.dscalar()

    def step(row, h):
        h = pt.tanh(row + h * w)
        return h * srng.binomial(h.shape, p=0.8, dtype="float64")

    path, _ = scan(step, sequences=[x], outputs_info=pt.zeros_like(x[0]))
    f = pytensor.function([x, w], pt.grad(path.sum(), w), mode=REWRITING_MODE)
    assert (
        1000 * 32 * 8 < measure_peak_bytes(f, np.ones((1000, 4, 8)), 0.5) < 5e6
    )  # tables take 369e6


def apply_dropout(srng, w, row, h):
    return pt.tanh(row + h * w) * srng.binomial(h.shape, p=0.8)


def draw_with_differentiable_parameters(srng, w, row, h):
    return pt.tanh(srng.normal(h.shape, avg=h * w, std=row) + srng.uniform(h.shape, high=w))


def draw_with_implicit_gradients(srng, w, row, h):
    return h * srng.beta(h.shape, a=w + 1, b=2 * w + 1) + srng.gamma(h.shape, shape=w, scale=row)


def apply_dropout_until(srng, w, row, h):
    return apply_dropout(srng, w, row, h) + 1, until(row[0] > 0.5)


def draw_with_varying_size(srng, w, row, h):
    return h * w + srng.uniform(h[: (row[0] * 4).astype("int64")].shape).sum() * h


def draw_with_weight_shape(srng, w, row, h):
    return pt.tanh(h * w * srng.uniform(pytensor.shared(np.ones(4), shape=(None,)).shape) + row)


@pytest.mark.parametrize(
    ("step", "options", "order", "keeps_samples"),
    [
        (apply_dropout, {"truncate_gradient": 3, "go_backwards": True}, 1, True),
        (apply_dropout, {}, 2, None),
        (draw_with_differentiable_parameters, {}, 1, True),
        (draw_with_implicit_gradients, {}, 1, True),
        (apply_dropout_until, {}, 1, True),
        (draw_with_varying_size, {}, 1, False),
        (draw_with_weight_shape, {}, 1, False),
    ],
)
def test_rewrites_preserve_gradient(step, options, order, keeps_samples):
    srng, x, w = mrg.MRG_RandomStreams(1), pt.dmatrix(), pt.dscalar()
    path, _ = scan(lambda *a: step(srng, w, *a), x, pt.ones_like(x[0]), **options)
    outputs = [path.sum()]
    for _ in range(order):
        outputs.append(pt.grad(outputs[-1], w))
    rows, results = np.linspace(0.1, 0.9, 24).reshape(6, 4), []
    for mode in (Mode("py", None), REWRITING_MODE):
        f = pytensor.function([x, w], outputs, mode=mode)
        srng.seed()
        results.append([f(rows, 0.7), f(rows, 0.7)])
    np.testing.assert_allclose(*results, rtol=1e-12)
    assert keeps_samples is None or stores_states(f) != keeps_samples


def test_sample_larger_than_table_is_redrawn():
    srng, w = mrg.MRG_RandomStreams.from_seed(1), pt.dscalar()
    path, _ = scan(lambda h: h * (w + srng.uniform(10**4)).max(), None, pt.ones(()), n_steps=3)
    assert stores_states(pytensor.function([w], pt.grad(path[-1], w), mode=REWRITING_MODE))
