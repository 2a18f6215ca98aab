"""Stateful draws in loops that return no updates: `scan(return_updates=False)` and `loop`."""

import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.gradient import pushforward
from pytensor.graph.replace import vectorize_graph
from pytensor.scan.op import Scan, ScanInfo
from pytensor.scan.utils import until

import mrgstreams as mrg
from tests.helpers import assert_same, evaluate, scan
from tests.ops.serial import assert_in_sequence, draw_serial, get_serial_values

REWRITING_MODE = Mode("py", "fast_run").excluding("fusion")
requires_loop = pytest.mark.skipif(not hasattr(pytensor, "loop"), reason="needs pytensor.loop")


def build_with_updates(step, initial, step_count):
    return scan(step, outputs_info=initial, n_steps=step_count)[0]


def build_with_scan(step, initial, step_count):
    return scan(step, outputs_info=initial, n_steps=step_count, return_updates=False)


def build_with_loop(step, initial, step_count):
    return pytensor.loop(lambda value, _: (step(value),) * 2, initial, length=step_count)[1]


BUILDERS = [build_with_scan, pytest.param(build_with_loop, marks=requires_loop)]


@pytest.fixture(params=BUILDERS)
def build_loop(request):
    """A function that returns the results of applying `step` repeatedly, from `initial`."""
    return request.param


def test_draws_are_fresh_at_each_step_and_call(build_loop, mode):
    size, step_count = pt.lscalars(2)
    samples = build_loop(lambda _: draw_serial((size,)), pt.zeros((size,)), step_count)
    function = pytensor.function([size, step_count], samples, mode=mode)
    assert_in_sequence(function(2, 3), function(3, 2))


def test_single_step(build_loop):
    samples = build_loop(lambda _: draw_serial(()), pt.zeros(()), 1)
    assert_in_sequence(evaluate(samples), evaluate(samples))


@pytest.mark.parametrize("mode", [REWRITING_MODE, "FAST_COMPILE", "JAX"])
@pytest.mark.parametrize("includes_value", [True, False])
def test_value_and_gradient_match_unrolled_graph(build_loop, mode, includes_value):
    weight, streams = pt.dscalar(), mrg.MRG_RandomStreams.from_seed(1)

    def step(hidden):
        noise = streams.normal((3,), std=pt.exp(weight))  # independent of the step's arguments
        return pt.tanh(hidden * weight + noise) * streams.uniform(hidden.shape)

    total = build_loop(step, pt.ones(3), 4)[-1].sum()
    outputs = [pt.grad(total, weight), total][: 1 + includes_value]
    function = pytensor.function([weight], outputs, mode=mode)

    reference = mrg.MRG_RandomStreams.from_seed(1)
    draw_noise = pytensor.function(
        [], [reference.normal((3,)), reference.uniform((3,))], mode="FAST_COMPILE"
    )

    def compute_total(weight, noise):
        hidden = np.ones(3)
        for normal, uniform in noise:
            hidden = np.tanh(hidden * weight + np.exp(weight) * normal) * uniform
        return hidden.sum()

    for _ in range(2):
        noise = [draw_noise() for _ in range(4)]
        derivative = compute_total(0.5 + 1e-20j, noise).imag / 1e-20  # by the complex step
        expected = [derivative, compute_total(0.5, noise)][: len(outputs)]
        np.testing.assert_allclose(function(0.5), expected, rtol=1e-10)


@pytest.mark.parametrize("build_outer", [*BUILDERS, build_with_updates])
@pytest.mark.parametrize("build_inner", [*BUILDERS, build_with_updates])
def test_nested_loops(build_outer, build_inner):
    scale = pt.dscalar()

    def outer_step(_):
        return build_inner(lambda _: scale * draw_serial(()), pt.zeros(()), 3)

    samples = build_outer(outer_step, pt.zeros(pytensor.shared(3)), 2)
    outputs = [samples, pt.grad(samples.sum(), scale)]
    function = pytensor.function([scale], outputs, mode="FAST_COMPILE")
    (first, gradient), (second, _) = function(1), function(1)
    assert_in_sequence(first, second)
    assert gradient == pytest.approx(first.sum())


def test_draw_outside_step_is_one_sample_per_call(build_loop):
    mask, streams = draw_serial((2,)), mrg.MRG_RandomStreams.from_seed(1)
    samples = build_loop(lambda _: mask + 0 * streams.normal(()), pt.zeros(2), 3)
    first, second = evaluate(samples), evaluate(samples)
    assert_same(first, np.tile(first[0], (3, 1)))
    assert_in_sequence(first[0], second[0])


def test_draw_in_outer_step_is_constant_in_inner_loop(build_loop):
    def outer_step(_):
        sample = draw_serial(())
        values = build_loop(lambda value: value + sample, pt.zeros(()), 2)
        return values[-1] / 2

    samples = build_loop(outer_step, pt.zeros(()), 3)
    assert_in_sequence(evaluate(samples), evaluate(samples))


@pytest.mark.parametrize("is_nested", [False, True])
def test_key_from_rng_is_fresh_at_each_step_and_call(build_loop, is_nested):
    def draw_samples(build):
        rng = np.random.default_rng(1)

        def step(_):
            return mrg.Key.from_rng(rng).normal(())

        def outer_step(_):
            return build(step, pt.zeros(()), 2)[-1]

        samples = build(outer_step if is_nested else step, pt.zeros(()), 3)
        return [evaluate(samples), evaluate(samples)]

    actual = draw_samples(build_loop)
    assert len(np.unique(actual)) == 6
    assert_same(actual, draw_samples(build_with_updates))


@pytest.mark.parametrize("is_nested", [False, True])
def test_key_from_rng_has_gradient(build_loop, is_nested):
    std, step_count = pt.dscalar(), pt.lscalar()

    def step(total):
        return total + mrg.Key.from_rng().normal((), std=std)

    def outer_step(total):
        return build_loop(step, total, step_count)[-1]

    total = build_loop(outer_step if is_nested else step, pt.zeros(()), step_count)[-1]
    outputs = [total, pt.grad(total, std)]
    value, gradient = pytensor.function([std, step_count], outputs, mode=REWRITING_MODE)(2, 3)
    assert value == pytest.approx(2 * gradient) and value != 0


def test_key_from_rng_in_scan_with_stop_condition():
    def step():
        return mrg.Key.from_rng().normal(()), until(pt.constant(False))

    samples = scan(step, n_steps=3, return_updates=False)
    assert len(np.unique([evaluate(samples), evaluate(samples)])) == 6


@pytest.mark.parametrize("create_sampler", [mrg.MRG_RandomStreams, mrg.Key.from_rng])
def test_vectorized_loop_raises(build_loop, create_sampler):
    initial = pt.dscalar()
    walk = build_loop(lambda total: total + create_sampler().normal(()), initial, 3)
    with pytest.raises((mrg.NoiseReuseError, NotImplementedError), match="noise"):
        evaluate(vectorize_graph(walk, {initial: pt.zeros(2)}))


def test_explicit_updates_and_pickling(build_loop):
    streams = mrg.MRG_RandomStreams(1)
    samples = build_loop(lambda _: streams.uniform((), nstreams=1), pt.zeros(()), 3)
    assert_in_sequence(evaluate(pickle.loads(pickle.dumps(samples))))
    results = [
        pytensor.function([], samples, updates=updates, mode="FAST_COMPILE")()
        for updates in (mrg.collect_updates(samples), [entry[:2] for entry in streams.updates()])
    ]
    assert_in_sequence(*results, evaluate(samples))


def test_strict_scan_with_stop_condition():
    def step(row):
        sample = draw_serial(row.shape)
        return sample, until(sample[0] > 0.7)

    samples = scan(step, pt.zeros((50, 2)), strict=True, return_updates=False)
    assert_in_sequence(*(evaluate(samples, REWRITING_MODE) for _ in range(3)))


@requires_loop
def test_loop_with_stop_condition_shifted_carry_and_generator():
    rng = pytensor.shared(np.random.default_rng(1))

    def step(carry, row):
        history, rng = carry
        next_rng, uniform = pt.random.uniform(rng=rng, return_next_rng=True)
        sample = draw_serial(())
        return (history.push(history[0] + row), next_rng), (sample, uniform), sample > 0.7

    history = pytensor.looping.shift(pt.zeros(2), (-2, -1))
    (_, next_rng), outputs = pytensor.loop(step, (history, rng), pt.ones(50))
    function = pytensor.function([], outputs, updates={rng: next_rng}, mode=REWRITING_MODE)
    samples, uniforms = map(np.concatenate, zip(*(function() for _ in range(3)), strict=True))
    assert_in_sequence(samples)
    assert_same(uniforms, np.random.default_rng(1).uniform(size=len(samples)))


@requires_loop
def test_loop_of_zero_steps_keeps_state(mode):
    step_count = pt.lscalar()
    total, _ = pytensor.loop(
        lambda x, _: (x + draw_serial(()), None), pt.zeros(()), None, step_count
    )
    function = pytensor.function([step_count], total, mode=mode)
    assert [function(0), function(1)] == [0, get_serial_values(1)[0]]


@requires_loop
def test_map():
    samples = pytensor.looping.map(lambda row: row * draw_serial((2,)), pt.ones((3, 2)))
    assert_in_sequence(evaluate(samples), evaluate(samples))


@pytest.mark.parametrize("create_sampler", [mrg.MRG_RandomStreams, mrg.Key.from_rng])
def test_draw_in_unsupported_traced_function_raises(create_sampler):
    add_noise = pt.vectorize(lambda x: x + create_sampler().normal(()))
    with pytest.raises(NotImplementedError, match=r"pytensor\.tensor\.functional traces"):
        add_noise(pt.vector())


@pytest.mark.parametrize("create_sampler", [mrg.MRG_RandomStreams, mrg.Key.from_rng])
def test_draw_in_third_party_loop_raises(create_sampler):
    def repeat(step, step_count):
        value, inner_value = step(), pt.dscalar()
        info = ScanInfo(
            0, (), (), (), (), n_nit_sot=1, n_untraced_sit_sot=0, n_non_seqs=1, as_while=False
        )
        return Scan([inner_value], [2 * inner_value], info)(step_count, step_count, value)

    with pytest.raises(mrg.NoiseReuseError, match="same at every step"):
        repeat(lambda: create_sampler().normal(()), pt.constant(3))
    samples = repeat(lambda: mrg.Key(1).normal(()), pt.constant(3))
    assert_same(evaluate(samples), [2 * mrg.Generator(1).normal(())] * 3)


def test_forward_mode_uses_forward_noise(build_loop):
    std, streams = pt.dscalar(), mrg.MRG_RandomStreams.from_seed(1)
    total = build_loop(lambda x: x + streams.normal((), std=std), pt.zeros(()), 3)[-1]
    outputs = [total, pushforward(total, std, pt.ones_like(std), use_op_pushforward=True)]
    function = pytensor.function([std], outputs, mode="FAST_COMPILE")
    values, jvps = np.transpose([function(2), function(2)])
    np.testing.assert_allclose(values, 2 * jvps)
    assert values[0] != values[1]


def test_draw_in_decorated_function_is_allowed():
    sample = pytensor.config.change_flags(floatX="float64")(draw_serial)((2,))
    assert_in_sequence(evaluate(sample), evaluate(sample))


@pytest.mark.parametrize("create_sampler", [mrg.MRG_RandomStreams, mrg.Key.from_rng])
def test_loop_that_bypasses_scan_call_raises(monkeypatch, build_loop, create_sampler):
    monkeypatch.delattr(Scan, "__call__")  # as if a later PyTensor built the node differently
    samples = build_loop(lambda _: create_sampler().normal(()), pt.zeros(()), 3)
    with pytest.raises(mrg.NoiseReuseError, match="does not carry its state"):
        evaluate(samples)


def test_failed_step_does_not_affect_later_loops(build_loop):
    streams = mrg.MRG_RandomStreams.from_seed(1)
    with pytest.raises(ZeroDivisionError):
        build_loop(lambda _: streams.normal(()) + 1 / 0, pt.zeros(()), 3)
    samples = build_loop(lambda _: streams.normal(()), pt.zeros(()), 3)
    updates = [entry[:2] for entry in streams.updates()]
    function = pytensor.function([], samples, updates=updates, mode="FAST_COMPILE")
    assert len(np.unique([function(), function()])) == 6
