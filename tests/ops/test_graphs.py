"""Noise is never reused silently, whatever is done to a graph."""

import copy
import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.debug.debugmode import DebugMode
from pytensor.compile.mode import Mode
from pytensor.gradient import pullback
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import clone_replace, graph_replace
from pytensor.link.c.basic import CLinker
from pytensor.link.vm import VMLinker

import mrgstreams as mrg
from mrgstreams.ops.draw import Draw
from tests.helpers import assert_same, evaluate, run_python
from tests.ops.serial import assert_in_sequence, draw_serial, get_serial_values


def test_functions_share_and_advance_state(mode):
    sample = draw_serial((3,))
    f, g = (pytensor.function([], sample, mode=mode) for _ in range(2))
    assert_in_sequence(f(), g(), f(), sample.eval(mode=mode))


@pytest.mark.parametrize("mode", ["NUMBA", "CVM"])
def test_state_advances_in_place(mode):
    sample = draw_serial((3,))
    f, table = pytensor.function([], sample, mode=mode), sample.rstate.get_value(borrow=True)
    f()
    assert [n.op.inplace for n in f.maker.fgraph.apply_nodes if isinstance(n.op, Draw)] == [True]
    assert np.shares_memory(table, sample.rstate.get_value(borrow=True))


def test_state_advances_without_rewrites():
    sample = draw_serial((3,))
    f = pytensor.function([], sample, mode=Mode("py", None))
    assert_in_sequence(f(), f())


def test_equivalent_size_arguments():
    n, vector, one = pt.iscalar(), pt.lvector(), pt.tensor(dtype="uint8", shape=(1,))
    sizes = [
        (2, 3),
        [2, 3],
        np.array([2, 3]),
        (np.int8(2), np.array([3])),
        (n, 3),
        (one, 3),
        pt.stack([n, 3]),
        pt.constant([2, 3]),
        pt.ones((n, 3)).shape,
        pytensor.shared(np.array([2, 3])),
    ]
    samples = [mrg.MRG_RandomStreams.from_seed(1).normal(size=size) for size in sizes]
    samples.append(mrg.MRG_RandomStreams.from_seed(1).normal(size=vector, ndim=2))
    samples.append(
        mrg.MRG_RandomStreams.from_seed(1).normal(avg=pt.zeros((n, 1)), std=[1, n - 1, 1])
    )
    assert [samples[i].type.shape for i in (0, 4, 6, 7)] == [(2, 3), (None, 3), (None, 3), (2, 3)]
    for value in pytensor.function([n, vector, one], samples, mode="FAST_COMPILE")(2, [2, 3], [2]):
        assert_same(value, mrg.Generator(1).normal((2, 3)))


@pytest.mark.parametrize("replace", [clone_replace, graph_replace])
def test_update_follows_replaced_size(mode, replace):
    x, y = pt.vector(), pt.vector()
    f = pytensor.function([y], replace(draw_serial(x.shape), {x: y[1:]}), mode=mode)
    assert_in_sequence(f(np.ones(3)), f(np.ones(5)))


def test_update_follows_givens(mode):
    x, n = pt.vector(), pt.lscalar()
    f = pytensor.function([n], draw_serial(x.shape), givens={x: pt.ones(n)}, mode=mode)
    assert_in_sequence(f(2), f(4))


def test_pickled_and_copied_functions_continue_sequence(mode):
    f = pytensor.function([], draw_serial((3,)), mode=mode)
    first = f()
    for independent in (pickle.loads(pickle.dumps(f)), copy.deepcopy(f)):
        assert_in_sequence(first, independent(), independent())
    assert_in_sequence(first, f(), f.copy()(), f())


def test_pickled_graph_continues_sequence():
    sample = draw_serial((3,))
    first = evaluate(sample)
    buffers = []
    data = pickle.dumps(sample, protocol=5, buffer_callback=buffers.append)
    restored = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    assert_in_sequence(first, evaluate(restored, "NUMBA"), evaluate(restored))


def test_clone_with_equal_draw_shares_sample(mode):
    x = pt.scalar()
    scaled = x * draw_serial((3,))
    f = pytensor.function([x], [scaled, clone_replace(scaled, {x: -x})], mode=mode)
    first, second = f(1), f(1)
    assert_same(first[0], -first[1])
    assert_in_sequence(first[0], second[0])


@pytest.mark.parametrize("mode", ["NUMBA", "CVM", "FAST_COMPILE", "JAX"])
def test_conflicting_uses_of_state_raise(mode):
    x, y = pt.vector(), pt.vector()
    sample = draw_serial(x.shape)
    outputs = [sample, clone_replace(sample, {x: y})]
    with pytest.raises(mrg.NoiseReuseError, match="updates="):
        pytensor.function([x, y], outputs, mode=mode)
    f = pytensor.function([x, y], outputs, updates=[sample.update], mode=mode)
    assert_same(*f(np.ones(2), np.ones(2)))


@pytest.mark.parametrize("includes_draw", [True, False])
def test_redraw_of_different_size_raises(includes_draw):
    x, other, v = pt.dvectors(3)
    z = mrg.MRG_RandomStreams.from_seed(3).normal(std=x)
    outputs = [
        z if includes_draw else pullback(z, x, v),
        pullback(graph_replace(z, {x: other}), other, v),
    ]
    with pytest.raises(mrg.NoiseReuseError, match="altered clone"):
        pytensor.function([x, other, v], outputs, mode="FAST_COMPILE")


def test_collect_updates_follows_other_default_updates():
    noise, sample = pytensor.shared(0.0), draw_serial(())
    with pytest.warns(DeprecationWarning, match="default_update"):
        noise.default_update = sample
    assert list(mrg.collect_updates(noise + 1)) == [sample.rstate]


def test_states_have_names():
    srng = mrg.MRG_RandomStreams.from_seed(1)
    text = pytensor.dprint(srng.normal(3) + srng.uniform(3), file="str")
    assert "mrg_state_0" in text and "mrg_state_1" in text


def test_reading_state_does_not_advance_it(mode):
    sample = draw_serial((3,))
    assert_same(evaluate(sample.rstate + 0, mode), sample.rstate.get_value())
    assert_in_sequence(evaluate(sample))


def test_transformed_state_raises():
    sample = draw_serial((3,))
    with pytest.raises(mrg.NoiseReuseError, match="updates"):
        evaluate(clone_replace(sample, {sample.rstate: sample.rstate[::-1]}))


def test_default_update_can_be_disabled():
    sample = draw_serial((3,))
    sample.rstate.default_update = None
    assert_same(evaluate(sample), evaluate(sample))


def test_op_from_graph_accepts_only_keys(mode):
    x = pt.scalar()
    with pytest.raises((mrg.NoiseReuseError, pytensor.graph.utils.MissingInputError)):
        add_noise = OpFromGraph([x], [x + draw_serial((3,))])
        pytensor.function([x], [add_noise(x), add_noise(2 * x)], mode=mode)
    seed = pt.lscalar()
    keyed = OpFromGraph([seed], [mrg.Key(seed).uniform(3)])
    assert_same(evaluate(keyed(np.int64(4)), mode), mrg.Generator(4).uniform(3))


def test_debug_mode_advances_state():
    std = pytensor.shared(2.0)
    sample = mrg.MRG_RandomStreams.from_seed(1).normal((3,), std=std)
    outputs = [draw_serial((3,)), sample.sum(), pt.grad(sample.sum(), std)]
    f = pytensor.function([], outputs, mode=DebugMode(check_c_code=False))
    first, second = f(), f()
    assert_in_sequence(first[0], second[0])
    assert second[1] == pytest.approx(2 * second[2]) and second[1] != first[1]


def test_ifelse_advances_whichever_branch_runs(mode):
    condition = pt.iscalar()
    f = pytensor.function(
        [condition], pytensor.ifelse(condition, draw_serial((3,)), pt.zeros(3)), mode=mode
    )
    assert_same([f(1), f(0), f(1)][2], get_serial_values(9)[6:])


def test_collect_updates(mode):
    x, y = pt.vector(), pt.vector()
    sample = clone_replace(draw_serial(x.shape), {x: y})
    updates = mrg.collect_updates([sample])
    assert [type(update.owner.op) for update in updates.values()] == [Draw]
    f = pytensor.function([y], sample, updates=updates, mode=mode)
    assert_in_sequence(f(np.ones(2)), f(np.ones(3)))
    assert mrg.collect_updates(x) == {}


def test_numba_code_is_native_and_cached_on_disk(tmp_path):
    program = (
        "import pytensor, mrgstreams\n"
        "print(pytensor.function([], mrgstreams.MRG_RandomStreams().uniform((1,)))()[0])"
    )
    environment = {"NUMBA_DEBUG_CACHE": "1", "PYTENSOR_FLAGS": f"base_compiledir={tmp_path},cxx="}
    cold, warm = (run_python("-W", "error", "-c", program, **environment).stdout for _ in range(2))
    assert "data saved" in cold and "data saved" not in warm and "data loaded" in warm
    assert cold.splitlines()[-1] == warm.splitlines()[-1] == "0.7353244530968368"


def test_distributions_share_one_c_module():
    srng, eager, sources = mrg.MRG_RandomStreams.from_seed(1), mrg.Generator(1), set()
    for distribution in ("laplace", "gumbel"):
        sample = getattr(srng, distribution)(size=5)
        assert_same(evaluate(sample, "CVM"), getattr(eager, distribution)(size=5))
        node = sample.owner.op.make_node(*(value.type() for value in sample.owner.inputs))
        sources.add(CLinker().accept(FunctionGraph(node.inputs, node.outputs)).get_src_code())
    assert len(sources) == 1


@pytest.mark.parametrize("mode", ["CVM"])
def test_c_thunk_in_python_vm_raises_memory_error(mode):
    n, loop = pt.lscalar(), VMLinker(use_cloop=False, c_thunks=True)
    f = pytensor.function([n], mrg.Key(1).bits(n), mode=pytensor.Mode(loop, None))
    with pytest.raises(MemoryError, match="does not fit"):
        f(2**55)
