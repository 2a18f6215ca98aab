import pickle
import re

import jax
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import get_mode
from pytensor.graph.fg import FunctionGraph
from pytensor.link.jax.dispatch import jax_funcify

import mrgstreams as mrg
from mrgstreams.linkers.jax import ffi
from tests.distribution_cases import DISTRIBUTIONS, DRAWS, select_names
from tests.helpers import assert_same, evaluate, run_python, scan
from tests.ops.serial import assert_in_sequence, draw_serial


@pytest.fixture(params=["native", "callback"])
def lowering(request, monkeypatch):
    if request.param == "callback":
        monkeypatch.setattr(ffi, "_lower_for_cpu", ffi._lower_to_callback)
    return request.param


def convert_to_jax(inputs, outputs):
    """Return a JAX function of the graph, built as PyMC builds one for its JAX samplers."""
    fgraph = FunctionGraph(inputs, outputs)
    get_mode("JAX").optimizer.rewrite(fgraph)
    return jax_funcify(fgraph)


def test_native_lowering_has_no_callback(lowering):
    f = jax.jit(convert_to_jax([], [mrg.Key(1).normal(3)]))
    program = f.lower().as_text()
    assert ("mrgstreams_draw" in program) == (lowering == "native")
    assert ("callback" in program) == (lowering == "callback")
    assert_same(f()[0], mrg.Generator(1).normal(3))


def test_other_platforms_use_callback():
    program = str(jax.make_jaxpr(convert_to_jax([], [mrg.Key(1).normal(3)]))())
    assert "platform_index" in program and "pure_callback" in program


def test_vmap_supports_rows_and_empty_draws(lowering):
    seed, rows, generator = pt.lscalar(), pt.lvector(), mrg.Generator
    key = mrg.Key(seed)
    f = convert_to_jax([seed, rows], [key.normal((9, 2), rows=rows), key.uniform((0, 2))])
    selected, empty = jax.jit(jax.vmap(f, (0, None)))(np.array([3, 4]), np.array([7, 0]))
    assert_same(selected, [generator(i).normal((9, 2))[[7, 0]] for i in (3, 4)])
    assert empty.shape == (2, 0, 2)


def test_subnormals_are_not_flushed(lowering):
    expected = mrg.Generator(1).exponential(50, scale=1e-310)
    assert expected.all()
    assert_same(evaluate(mrg.Key(1).exponential(50, scale=1e-310), "JAX"), expected)


def test_all_draws_match_generator(lowering):
    generator, srng = mrg.Generator(5), mrg.MRG_RandomStreams.from_seed(5)
    samples = evaluate([draw(srng) for draw in DRAWS.values()], "JAX")
    for draw, sample in zip(DRAWS.values(), samples, strict=True):
        assert_same(sample, draw(generator))


def test_linkers_share_one_state(mode):
    x = pt.matrix()
    sample = draw_serial(x.shape)
    other, jax_function = (pytensor.function([x], sample, mode=m) for m in (mode, "JAX"))
    assert_in_sequence(
        *(
            f(np.ones((2, n)))
            for n, f in enumerate([jax_function, other, jax_function, jax_function, other], 1)
        )
    )


def test_scan_gradient_matches_python_linker():
    std, seed = pt.scalar(), pt.lvector()

    def build_outputs():
        srng = mrg.MRG_RandomStreams.from_seed(1)

        def step(t, x):
            return (
                x + srng.normal(x.shape, std=std) + mrg.Key(seed).fold_in(t).normal((3,), std=std)
            )

        walk, _ = scan(step, sequences=[pt.arange(4)], outputs_info=pt.zeros(3))
        return [walk, pt.grad(walk[-1].sum(), std)]

    jax_function, reference = (
        pytensor.function([std, seed], build_outputs(), mode=m) for m in ("JAX", "FAST_COMPILE")
    )
    for _ in range(2):
        for actual, expected in zip(
            jax_function(2.0, [1, -2]), reference(2.0, [1, -2]), strict=True
        ):
            np.testing.assert_allclose(actual, expected, rtol=1e-13)


def draw_in_nested_scans(srng, h, n):
    def inner_step(x):
        return x + srng.normal(avg=h[0, :3]) + srng.uniform(n).sum()

    def outer_step(x):
        return scan(inner_step, outputs_info=x, n_steps=2)[0][-1]

    return scan(outer_step, outputs_info=pt.zeros(3), n_steps=2)[0]


SIZES = {
    "slice": lambda srng, h, n: srng.normal(avg=h[:, :3], std=pt.exp(h[:, -3:])),
    "input": lambda srng, h, n: srng.normal(n) / n,
    "arithmetic": lambda srng, h, n: srng.normal((n + 1, h[1:].shape[0] * 2, h.size // 3)),
    "weights": lambda srng, h, n: srng.multinomial(pvals=pt.special.softmax(h[:, 1:4], axis=1)),
    "sequence": lambda srng, h, n: scan(lambda row: srng.normal(avg=row[:3]), sequences=h)[0],
    "scans": draw_in_nested_scans,
}


@pytest.mark.filterwarnings("ignore:Skipping .* Op")  # JAX drops PyTensor's assertions
@pytest.mark.parametrize("name", SIZES)
def test_symbolic_size_matches_python_linker(name):
    h, n = pt.matrix(), pt.iscalar()

    def compile_draw(mode):
        sample = SIZES[name](mrg.MRG_RandomStreams.from_seed(1), h, n)
        return pytensor.function([h, n], sample, mode=mode, on_unused_input="ignore")

    f, reference = compile_draw("JAX"), compile_draw("FAST_COMPILE")
    for arguments in [(np.eye(2, 6), 2), (np.eye(3, 5), 4)]:
        np.testing.assert_allclose(f(*arguments), reference(*arguments), rtol=1e-13, strict=True)
    copy = pickle.loads(pickle.dumps(f))
    assert_same(copy(*arguments), f(*arguments))


def test_negative_size_raises():
    n = pt.lscalar()
    with pytest.raises(ValueError, match="at least 0"):
        pytensor.function([n], mrg.Key(1).normal(n), mode="JAX")(-1)


@pytest.mark.parametrize("name", select_names(lambda distribution: distribution.gradient))
def test_jax_grad_matches_pytensor_grad(name):
    distribution = DISTRIBUTIONS[name]
    values = [np.array(distribution.cases[0][key]) for key in distribution.array_names]
    inputs = [pt.tensor(shape=value.shape) for value in values]
    sample = distribution.draw(
        mrg.Key(1),
        4,
        distribution.cases[0] | dict(zip(distribution.array_names, inputs, strict=True)),
    )
    cost = pt.sin(sample).sum()
    expected = pytensor.function(inputs, pt.grad(cost, inputs), mode="FAST_COMPILE")(*values)
    f = convert_to_jax(inputs, [cost])
    gradients = jax.jit(jax.grad(lambda values: f(*values)[0]))(values)
    for actual, expected_gradient in zip(gradients, expected, strict=True):
        np.testing.assert_allclose(actual, expected_gradient, rtol=1e-10, atol=1e-12)


def test_jax_differentiates_through_scan_and_mask(lowering):
    std, srng = pt.scalar(), mrg.MRG_RandomStreams.from_seed(1)
    steps, _ = scan(lambda: srng.normal((2,), std=std), n_steps=3)
    state = srng.state_updates[0][0]
    mask = mrg.Key(1).binomial(size=2, p=std / 2, dtype="float64")
    f = convert_to_jax([std, state], [(steps**3 * mask).sum()])

    def compute_cost(std):
        return f(std, state.get_value())[0]

    assert compute_cost(2.0)  # which is cubic in std
    np.testing.assert_allclose(
        jax.jit(jax.grad(compute_cost))(2.0), 3 * compute_cost(2.0) / 2, rtol=1e-12
    )
    try:
        curvature = jax.jit(jax.hessian(compute_cost))(2.0)
    except ValueError as error:  # JAX 0.11, on the GPU machines, drops a custom rule in a scan
        assert jax.__version_info__ < (0, 12) and re.search("differentiated|JVP", str(error))
    else:
        np.testing.assert_allclose(curvature, 6 * compute_cost(2.0) / 4, rtol=1e-12)


def test_value_dependent_size_raises():
    x = pt.lvector()
    with pytest.raises(NotImplementedError, match="size"):
        pytensor.function([x], mrg.Key(1).normal(x.sum()), mode="JAX")([1, 2])


def test_error_leaves_state_unchanged(lowering):
    p = pt.vector()
    sample = mrg.MRG_RandomStreams().binomial(p=p)
    f, before = pytensor.function([p], sample, mode="JAX"), sample.rstate.get_value()
    with pytest.raises(Exception, match="NaN"):
        f([np.nan])
    assert_same(sample.rstate.get_value(), before)


def test_32_bit_mode_matches_or_raises():
    program = """
from mrgstreams.linkers.jax import ffi
import numpy as np, pytensor, pytensor.tensor as pt, pytest, mrgstreams as mrg
seed = pt.ivector()
def run(mode):
    srng = mrg.MRG_RandomStreams.from_seed(1)
    draws = [srng.normal(9), srng.binomial((99,), p=0.3), mrg.Key(seed).fold_in(seed[0]).uniform(9)]
    draws += [srng.random_integers(9, low=seed[0], high=seed[1])]
    wide = srng.gamma(9, shape=[0.1] * 9, dtype="float64")
    *values, wide = pytensor.function([seed], [*draws, wide], mode=mode)([-1, 2])
    return [value.tolist() for value in (*values, wide.astype("float32"))]
for ffi._lower_for_cpu in (ffi._lower_to_callback, ffi._lower_for_cpu):
    print(run("JAX") == run("FAST_COMPILE"))
    with pytest.raises(Exception, match="needs 64-bit integers"):
        np.asarray(mrg.Key(1).random_integers((9,), high=2**40).eval(mode="JAX"))

wide, shared_rows = pt.lscalar("wide"), pytensor.shared(np.array([0, 2**32 + 1]), "shared_rows")
step = lambda i, s: mrg.Key(s).fold_in(i).uniform(())
in_scan = pytensor.scan(step, pt.arange(2), non_sequences=wide, return_updates=False)
for draw in (mrg.Key(wide).uniform(2), mrg.Key(1).normal(2, avg=wide), in_scan):
    f = pytensor.function([wide], draw, mode="JAX")
    assert (f(-7) == draw.eval({wide: -7}, mode="FAST_COMPILE")).all()
    with pytest.raises(OverflowError, match="wide holds 4294967297"):
        f(2**32 + 1)
draw_row = pytensor.function([wide], mrg.Key(1).uniform((wide,), rows=[1]), mode="JAX")
assert draw_row(2**33) == mrg.Generator(1).uniform(2, dtype="float32")[1]
with pytest.raises(OverflowError, match="shared_rows holds 4294967297"):
    pytensor.function([], mrg.Key(1).uniform((2**33,), rows=shared_rows), mode="JAX")()
for dtype in "uint32", "uint64":
    unsigned = pt.vector("unsigned", dtype=dtype)
    f = pytensor.function([unsigned], mrg.Key(1).uniform((2**33,), rows=unsigned), mode="JAX")
    assert f([1]) == draw_row(2**33)
    with pytest.raises(OverflowError, match="unsigned holds 2147483648"):
        f([2**31])
    f = pytensor.function([unsigned], mrg.Key(unsigned[0]).uniform(2), mode="JAX")
    assert (f([2**31]) == mrg.Generator(2**31).uniform(2, dtype="float32")).all()
with pytest.raises(OverflowError, match="key.seed"):
    pytensor.function([seed], mrg.Key(seed).split()[0].seed, mode="JAX")([1, 2])
"""
    flags = "floatX=float32,cxx="
    assert run_python("-c", program, PYTENSOR_FLAGS=flags).stdout == "True\nTrue\n"
