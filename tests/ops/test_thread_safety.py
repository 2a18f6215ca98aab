"""Functions that share a draw, called concurrently, never give the same noise twice."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

import mrgstreams as mrg
from tests.helpers import assert_same, scan
from tests.ops.serial import assert_in_sequence, draw_serial, get_serial_values


class CallInThread(Op):
    """The identity, which returns after another thread has called a function."""

    def __init__(self, function):
        self.function, self.results = function, []

    def make_node(self, value):
        return Apply(self, [value], [value.type()])

    def perform(self, node, inputs, outputs):
        with ThreadPoolExecutor(1) as pool:
            self.results.append(pool.submit(self.function).result())
        outputs[0][0] = inputs[0].copy()


@pytest.mark.parametrize("mode", ["FAST_COMPILE", Mode("py", None)])
def test_concurrent_draws_do_not_overlap(mode):
    sample = draw_serial((3,))
    other = CallInThread(pytensor.function([], sample, mode=mode))
    assert_in_sequence(pytensor.function([], other(sample), mode=mode)(), other.results)


@pytest.mark.parametrize("mode", ["FAST_COMPILE", "CVM"])
def test_concurrent_update_during_scan_raises_and_keeps_state(mode):
    other = CallInThread(None)
    samples, updates = scan(lambda: other(draw_serial(())), n_steps=2)
    (state,) = updates
    draw = mrg.rng_mrg.mrg_uniform.new(state, None, "float64", (1,))[1]
    other.function = pytensor.function([], draw, mode="FAST_COMPILE")
    with pytest.raises(mrg.NoiseReuseError, match="another thread"):
        pytensor.function([], samples, mode=mode)()
    assert_in_sequence(other.results, other.function())


def test_update_may_change_row_count():
    sample = draw_serial((3,))
    doubled = pt.concatenate([sample.update[1]] * 2)
    pytensor.function([], sample, updates={sample.rstate: doubled}, mode="FAST_COMPILE")()
    assert_same(sample.eval(mode="FAST_COMPILE")[:2], get_serial_values(4)[[3, 3]])


def build_single_draw():
    return [draw_serial((50,))]


def build_draw_with_gradient():
    std = pytensor.shared(1.0)
    sample = mrg.MRG_RandomStreams.from_seed(1).normal((5000,), std=std)
    return [sample, pt.grad(sample[0], std)]


def build_scan():
    return [scan(lambda: draw_serial(()), n_steps=20)[0]]


@pytest.mark.parametrize(
    ("build", "mode", "may_raise"),
    [
        (build_single_draw, "FAST_COMPILE", False),
        (build_draw_with_gradient, "FAST_COMPILE", True),
        (build_scan, "NUMBA", False),
        (build_single_draw, "JAX", True),
    ],
)
def test_racing_threads_never_repeat_noise(build, mode, may_raise):
    outputs = build()
    functions = [pytensor.function([], outputs, mode=mode) for _ in range(2)]

    def collect_first_values(f):
        first_values = []
        for _ in range(200):
            with contextlib.suppress(*[mrg.NoiseReuseError] if may_raise else []):
                sample, *gradient = f()
                assert gradient in ([], [sample[0]])
                first_values.append(float(sample[0]))
        return first_values

    first_values, interval = collect_first_values(functions[0]), sys.getswitchinterval()
    assert len(first_values) == 200 and functions[1]()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as pool:
            first_values += np.concatenate(list(pool.map(collect_first_values, functions))).tolist()
    finally:
        sys.setswitchinterval(interval)
    assert len(set(first_values)) == len(first_values) > 200
