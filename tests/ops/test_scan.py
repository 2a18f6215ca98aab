"""Draws inside scan."""

import copy
import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.gradient import pushforward
from pytensor.graph.replace import clone_replace, vectorize_graph
from pytensor.scan.utils import until

import mrgstreams as mrg
from tests.helpers import assert_same, scan
from tests.ops.serial import assert_in_sequence, draw_serial, get_serial_values


@pytest.mark.parametrize("keep_updates", [True, False])
def test_draws_are_fresh_at_each_step_and_call(mode, keep_updates):
    x = pt.matrix()
    samples, updates = scan(lambda row: draw_serial(row.shape), sequences=[x], strict=True)
    f = pytensor.function([x], samples, updates=updates if keep_updates else None, mode=mode)
    assert_in_sequence(f(np.ones((3, 2))), f(np.ones((2, 4))))


def test_until_and_collect_updates(mode):
    def step():
        sample = draw_serial(())
        return sample, until(sample > 0.7)

    samples, _ = scan(step, n_steps=100)
    f = pytensor.function([], samples, updates=mrg.collect_updates(samples), mode=mode)
    assert_in_sequence(f(), f(), f())


def test_cloned_scan_advances_state(mode):
    x, y = pt.matrix(), pt.matrix()
    samples, _ = scan(lambda row: draw_serial(row.shape), sequences=[x])
    f = pytensor.function([y], clone_replace(samples, {x: y}), mode=mode)
    assert_in_sequence(f(np.ones((3, 2))), f(np.ones((2, 4))))


@pytest.mark.parametrize(("inner_steps", "keep_inner"), [(3, True), (3, False), (1, False)])
def test_nested_scans_advance_state(mode, inner_steps, keep_inner):
    def outer_step():
        samples, updates = scan(lambda: draw_serial((2,)), n_steps=inner_steps)
        return (samples, updates) if keep_inner else samples

    samples, _ = scan(outer_step, n_steps=4)
    f = pytensor.function([], samples, mode=mode)
    assert_in_sequence(f(), f())


def test_draw_cloned_inside_its_step(mode):
    def step(row):
        placeholder = pt.vector()
        return clone_replace(
            draw_serial(placeholder.shape), {placeholder: pt.concatenate([row, row])}
        )

    x = pt.matrix()
    samples, updates = scan(step, sequences=[x])
    f = pytensor.function([x], samples, updates=updates, mode=mode)
    assert_in_sequence(f(np.ones((3, 2))), f(np.ones((2, 4))))


def test_pickled_and_copied_functions_continue_sequence():
    samples, _ = scan(lambda: draw_serial((2,)), n_steps=3)
    f = pytensor.function([], samples, mode=Mode("py", "fast_run"))
    first, data = f(), pickle.dumps(f)
    assert b"mrgstreams.ops" not in data
    for independent in (pickle.loads(data), copy.deepcopy(f)):
        assert_in_sequence(first, independent(), independent())
    assert_in_sequence(first, f(), f.copy()(), f())


def test_conflicting_uses_in_step_raise():
    def step(row):
        sample = draw_serial(row.shape)
        return sample.sum() + clone_replace(sample, {row: row[1:]}).sum()

    x = pt.matrix()
    with pytest.raises(mrg.NoiseReuseError):
        scan(step, sequences=[x])


def test_state_updates_cover_every_step():
    srng = mrg.MRG_RandomStreams(1)
    samples, _ = scan(lambda: srng.uniform((2,), nstreams=1), n_steps=3)
    f = pytensor.function(
        [], samples, updates=[u[:2] for u in srng.updates()], mode=Mode("py", "fast_run")
    )
    assert_in_sequence(f(), f())


def test_vectorized_scan_raises():
    w, batch = pt.scalar(), pt.vector()
    samples, _ = scan(lambda: w * draw_serial(()), n_steps=2)
    with pytest.raises((mrg.NoiseReuseError, NotImplementedError), match="noise"):
        pytensor.function([batch], vectorize_graph(samples, {w: batch}), mode="FAST_COMPILE")


def test_draw_outside_step_is_one_sample_per_call(mode):
    x = pt.matrix()
    mask = draw_serial(x[0].shape)
    products, _ = scan(lambda row: row * mask, sequences=[x])
    f = pytensor.function([x], [products, pt.grad(products.sum(), x)], mode=mode)
    (first, gradient), (second, _) = f(np.ones((3, 2))), f(np.ones((3, 2)))
    assert_same(first, np.tile(first[0], (3, 1)))
    assert_same(gradient, first)
    assert_in_sequence(first[0], second[0])


def test_draw_used_outside_and_inside_step():
    x = pt.matrix()
    mask = draw_serial(x[0].shape)
    products, _ = scan(lambda row: row * mask, sequences=[x])
    f = pytensor.function([x], [mask, products], mode=Mode("py", "fast_run"))
    (first, inside), (second, _) = f(np.ones((3, 2))), f(np.ones((3, 2)))
    assert_same(inside[2], first)
    assert_in_sequence(first, second)


def test_step_closes_over_scan_with_draws():
    encoded, _ = scan(lambda: draw_serial((2,)), n_steps=3)
    decoded, _ = scan(lambda t: t * encoded, sequences=[pt.arange(2)])
    f = pytensor.function([], [encoded, decoded[1]], mode=Mode("py", "fast_run"))
    first, second = f(), f()
    assert_same(*first)
    assert_in_sequence(first[0], second[0])


def test_gradient_uses_forward_noise(mode):
    std, srng = pt.scalar(), mrg.MRG_RandomStreams.from_seed(1)
    walk, _ = scan(lambda x: x + srng.normal(x.shape, std=std), outputs_info=pt.zeros(3), n_steps=5)
    end = walk[-1].sum()
    f = pytensor.function([std], [end, pt.grad(end, std)], mode=mode)
    first, second = f(2.0), f(2.0)
    assert first[0] == pytest.approx(2 * first[1]) and second[0] == pytest.approx(2 * second[1])
    assert first[0] != second[0]


@pytest.mark.parametrize("nested", [False, True])
def test_gradient_without_value_uses_noise_of_each_step(nested):
    def step():
        return scale * draw_serial((2,))

    scale = pt.scalar()
    samples, _ = (
        scan(lambda: scan(step, n_steps=3)[0], n_steps=2) if nested else scan(step, n_steps=6)
    )
    f = pytensor.function(
        [scale],
        pt.grad(samples.sum(), scale),
        mode=Mode("py", "fast_run"),
        on_unused_input="ignore",
    )
    np.testing.assert_allclose([f(1.0), f(1.0)], get_serial_values(24).reshape(2, 12).sum(axis=1))


@pytest.mark.filterwarnings("ignore:.*default_update")
@pytest.mark.parametrize("link_count", [1, 2])
def test_draw_reached_only_through_default_updates(link_count):
    def step():
        value = draw_serial(())
        for _ in range(link_count):
            shared = pytensor.shared(0.0)
            shared.default_update, value = value, shared
        return value * 1

    samples, updates = scan(step, n_steps=4)
    f = pytensor.function([], samples, updates=updates, mode="FAST_COMPILE")
    assert_in_sequence(np.append(f(), f())[link_count:])


@pytest.mark.filterwarnings("ignore:.*default_update")
@pytest.mark.parametrize("keep_updates", [True, False])
def test_draw_in_update_of_outer_variable_is_fresh_at_each_call(keep_updates):
    shared = pytensor.shared(0.0)

    def step():
        shared.default_update = draw_serial(())
        return shared + 0 * mrg.MRG_RandomStreams(2).uniform(())

    values, updates = scan(step, n_steps=2)
    updates = updates if keep_updates else {}
    f = pytensor.function([], values[0], updates=updates, mode="FAST_COMPILE")
    assert_in_sequence([f() for _ in range(4)][1:])


@pytest.mark.parametrize("use_op_pushforward", [True, False])
@pytest.mark.parametrize("includes_value", [True, False])
def test_jvp_matches_finite_differences(use_op_pushforward, includes_value):
    srng, w = mrg.MRG_RandomStreams.from_seed(3), pt.dscalar()

    def step(h):
        return pt.tanh(h * w + srng.normal(h.shape, std=w)) * srng.binomial(h.shape, p=0.9)

    total = scan(step, outputs_info=pt.ones(3), n_steps=4)[0].sum()
    jvp = pushforward(total, w, pt.ones_like(w), use_op_pushforward=use_op_pushforward)
    f = pytensor.function([w], [jvp, total][: 1 + includes_value], mode="FAST_COMPILE")
    jvps, value = [f(0.5)[0], f(0.5)[0]], pytensor.function([w], total, mode="FAST_COMPILE")

    def evaluate_twice(at):
        srng.seed()
        return np.array([value(at), value(at)])

    np.testing.assert_allclose(
        jvps, (evaluate_twice(0.5 + 1e-6) - evaluate_twice(0.5 - 1e-6)) / 2e-6, 1e-6
    )


def test_scan_and_clone_with_different_size_raise():
    x, y = pt.matrix(), pt.matrix()
    samples, _ = scan(lambda row: draw_serial(row.shape), sequences=[x], n_steps=2)
    with pytest.raises(mrg.NoiseReuseError, match="altered clone"):
        pytensor.function([x, y], [samples, clone_replace(samples, {x: y})], mode="FAST_COMPILE")


@pytest.mark.parametrize("rewrites", ["fast_compile", "fast_run"])
def test_draw_of_symbolic_size_cloned_into_step(rewrites):
    placeholder, x = pt.vector(), pt.matrix()
    noisy = mrg.MRG_RandomStreams(1).uniform(high=placeholder, nstreams=1)
    path, _ = scan(
        lambda row, h: clone_replace(noisy, {placeholder: pt.exp(row + 0 * h)}),
        sequences=[x],
        outputs_info=pt.zeros_like(x[0]),
    )
    f = pytensor.function([x], [path, pt.grad(path.sum(), x)], mode=Mode("py", rewrites))
    (first, gradient), (second, _) = f(np.zeros((3, 2))), f(np.zeros((2, 5)))
    assert_same(first, np.tile(first[0], (3, 1)))
    assert_same(gradient, first)
    assert_in_sequence(first[0], second[0])


def test_clone_with_varying_size_raises():
    placeholder = pt.vector()
    total = draw_serial(placeholder.shape).sum()
    totals, _ = scan(lambda t: clone_replace(total, {placeholder: pt.ones(t)}), pt.arange(1, 4))
    with pytest.raises(mrg.NoiseReuseError, match="Make the draw inside the step"):
        pytensor.function([], totals, mode="FAST_COMPILE")


def test_folded_key_needs_no_updates(mode):
    seed = pt.lvector()
    samples = scan(
        lambda t: mrg.Key(seed).fold_in(t).normal(3), sequences=[pt.arange(4)], return_updates=False
    )
    expected = [mrg.Key((5, 6)).fold_in(t).normal(3).eval(mode="FAST_COMPILE") for t in range(4)]
    assert_same(pytensor.function([seed], samples, mode=mode)([5, 6]), expected)
