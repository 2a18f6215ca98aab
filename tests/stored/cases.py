"""The calls and objects that tools/record_stored.py records with each release.

The keys of these tables are stored in the fixtures, so they cannot be renamed.
"""

import hashlib
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt

import mrgstreams as mrg

REALS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))
NUMBERS = ("bool", *INTEGERS, *REALS)
ROWS = np.array([[2, 4, 3, 7], [8, 0, 4, 4], [1, 1, 13, 1]]) / 16  # each sums to exactly 1

# Relative to 0.1.0, the hashed interfaces add bits to a float64 uniform below its leading 31.
UNIFORM_DRIFT = 2.0**-31
# A normal's radius r = sqrt(-2 log u) moves by that over u * r, and no recorded u * r is near 1e-4.
NORMAL_DRIFT = UNIFORM_DRIFT / 1e-4


class Case(NamedTuple):
    draw: Callable  # (sampler, length, **options) -> sample
    drift: float = 0.0  # the maximum difference from 0.1.0 of a float64 on a hashed interface
    is_pinned: bool = True  # False if 0.1.0 used NumPy's sampler; only the distribution is kept


def create_case(method, drift=0.0, is_pinned=True, size=lambda n: (n, 3), **arguments):
    """Return a `Case` for `method`. A callable argument is evaluated on the length."""

    def draw(sampler, n, **options):
        values = {k: v(n) if callable(v) else v for k, v in arguments.items()}
        return getattr(sampler, method)(**values, **({"size": size(n)} if size else {}), **options)

    return Case(draw, drift, is_pinned)


def create_column(n):
    return (np.arange(n)[:, None] % 7 + 1) / 8


def create_dtype_cases(dtypes, name, method, *rest, **arguments):
    return {
        f"{name} {d}": create_case(method, *rest, dtype=d, **arguments) for d in (None, *dtypes)
    }


ELEMENTWISE = {
    **create_dtype_cases(REALS, "uniform", "uniform", UNIFORM_DRIFT),
    **create_dtype_cases(REALS, "uniform bounds", "uniform", 5 * UNIFORM_DRIFT, low=-2.0, high=3.0),
    **create_dtype_cases(REALS, "uniform array", "uniform", UNIFORM_DRIFT, high=create_column),
    **create_dtype_cases(REALS, "normal", "normal", NORMAL_DRIFT),
    **create_dtype_cases(
        REALS, "normal array", "normal", NORMAL_DRIFT, avg=[-1.0, 0, 5], std=create_column
    ),
    **create_dtype_cases(
        REALS, "normal cut", "normal", NORMAL_DRIFT, avg=0.3, std=0.7, truncate=True
    ),
    **create_dtype_cases(
        REALS, "truncated_normal", "truncated_normal", NORMAL_DRIFT, std=create_column
    ),
    **create_dtype_cases(NUMBERS, "mask", "binomial", p=0.3),
    "mask array": create_case("binomial", p=create_column),
    "mask float32 array": create_case("binomial", p=np.array([0, 0.1, 1], "float32")),
    **create_dtype_cases(INTEGERS, "integers", "integers", low=3, high=100),
    "integers bool": create_case("integers", low=0, high=2, dtype="bool"),
    "integers 40 bits": create_case("integers", low=-5, high=2**40 + 1),
    "integers 64 bits": create_case("integers", low=-(2**63), high=2**63),
    "integers array": create_case("integers", low=[-7, 0, 1], high=[1000, 2**31 + 1, 2**62]),
    "random_integers": create_case("random_integers", low=1, high=6, dtype="int8"),
    **create_dtype_cases(INTEGERS, "bits", "bits"),
    "choice": create_case("choice", a=11),
}
NOT_ELEMENTWISE = {
    **create_dtype_cases(("int32", "float32"), "multinomial", "multinomial", pvals=ROWS),
    "multinomial n": create_case("multinomial", n=7, pvals=ROWS),
    "multinomial float32 rows": create_case("multinomial", n=2, pvals=ROWS.astype("float32")),
    "multinomial long row": create_case(
        "multinomial", n=3, pvals=np.full(256, 2.0**-8), size=lambda n: 2
    ),
    **create_dtype_cases(("uint8", "float64"), "choice p", "choice", p=ROWS),
    "choice p items": create_case("choice", a=[5.0, 6, 7, 8], p=ROWS[0]),
    "choice p long row": create_case("choice", p=np.full(256, 2.0**-8)),
    "choice p distinct": create_case("choice", a=4, p=ROWS, replace=False, size=lambda n: 3),
    **create_dtype_cases(
        ("int16",), "wo_replacement", "multinomial_wo_replacement", n=2, pvals=ROWS
    ),
    **create_dtype_cases(("int32",), "sample", "choice", a=lambda n: 4 * n, replace=False),
    "sample sparse": create_case("choice", a=10**12, replace=False),
    **create_dtype_cases(
        ("int16",), "permutation", "permutation", n=lambda n: n, size=lambda n: (2,)
    ),
    "shuffle": create_case(
        "shuffle_row_elements", x=lambda n: np.arange(2 * n).reshape(2, n), size=None
    ),
    **{
        f"categorical {d}": create_case(
            "categorical", logits=(3 * ROWS).astype(d), num_samples=lambda n: n, size=None
        )
        for d in ("float32", "float64")
    },
    "poisson": create_case("poisson", is_pinned=False, lam=50.0),
    "poisson array": create_case("poisson", is_pinned=False, lam=[49, 50, 51], dtype="float32"),
    "binomial": create_case("binomial", is_pinned=False, n=100, p=0.5),
    "binomial array": create_case(
        "binomial", is_pinned=False, n=[98, 100, 102], p=0.5, dtype="int32"
    ),
}
CASES = ELEMENTWISE | NOT_ELEMENTWISE
# Rows that do not sum to 1. Theano's constructor treats them as Theano did; in 0.1.0 it did not.
WEIGHTED = {
    "multinomial weights": create_case("multinomial", n=7, pvals=ROWS * [[3], [0.1], [7]]),
    "choice weights": create_case("choice", p=ROWS * [[3], [0.1], [7]]),
    "distinct weights": create_case(
        "multinomial_wo_replacement", n=3, pvals=ROWS * [[3], [0.1], [7]]
    ),
}
WITH_ROWS = {
    f"{name} rows": CASES[name]._replace(
        draw=lambda s, n, name=name, **k: CASES[name].draw(s, n, rows=[n - 1, 0, n // 2], **k)
    )
    for name in (
        *("uniform None", "normal array None", "normal float32", "truncated_normal None"),
        *("mask array", "integers array", "bits None", "bits uint64"),
    )
}
COVARIANCE = np.array([[4.0, 1, 0], [1, 2, 0.5], [0, 0.5, 1]])
CONTINUOUS = {  # method and parameters, all of which have gradients
    "exponential": {"scale": 2.0},
    "weibull": {"a": 1.5, "scale": 2.0},
    "lognormal": {"mean": 0.5, "sigma": 0.7},
    **{name: {"loc": 1.0, "scale": 2.0} for name in ("laplace", "logistic", "gumbel", "cauchy")},
    "gamma": {"shape": 0.7, "scale": 2.0},
    "loggamma": {"shape": 2.5},
    "chisquare": {"df": 3.0},
    "beta": {"a": 0.5, "b": 3.0},
    "student_t": {"df": 4.0, "loc": 1.0, "scale": 2.0},
    "normal": {"avg": 0.5, "std": 2.0, "low": 1.0, "high": 4.0},
    "truncated_normal": {"avg": 0.5, "std": 2.0},
    "uniform": {"low": 0.5, "high": 2.0},
    "dirichlet": {"alpha": [0.5, 1.0, 4.0]},
    "multivariate_normal": {"mean": [1.0, 2.0, 3.0], "cov": COVARIANCE},
}
SINCE_0_2 = {
    **{
        name: case
        for method, parameters in CONTINUOUS.items()
        for name, case in create_dtype_cases(
            REALS, f"{method} parameters", method, **parameters
        ).items()
    },
    "gamma array": create_case("gamma", shape=[0.1, 1.0, 30.0], scale=create_column),
    "gamma rows": create_case("gamma", shape=2.5, rows=lambda n: [n - 1, 0]),
    "multivariate_normal chol": create_case(
        "multivariate_normal", mean=[1.0, 2.0, 3.0], chol=np.tril(COVARIANCE)
    ),
    "bernoulli": create_case("bernoulli", p=create_column),
    "geometric": create_case("geometric", p=0.2),
    "negative_binomial": create_case("negative_binomial", n=3.5, p=0.4),
    "poisson small": create_case("poisson", lam=[0.1, 3.0, 9.0]),
    "multinomial large n": create_case("multinomial", n=10_000, pvals=ROWS),
    "multinomial array n": create_case("multinomial", n=[0, 5, 1000], pvals=ROWS),
}
ALL_CASES = CASES | WEIGHTED | WITH_ROWS | SINCE_0_2

# Lengths and nstreams: less than a vector, ragged, and enough to share between threads.
EAGER_SHAPES = [(1, None), (37, 1), (37, 5), (1001, None), (1001, 4000), (30_001, None)]
GRAPH_SHAPES = [(37, None), (1001, 50)]
SEEDINGS = {"theano": mrg.MRG_RandomStreams, "hashed": mrg.MRG_RandomStreams.from_seed}
FLOATX = ("float32", "float64")


def has_default_dtype(name):
    """Return whether a case has the default dtype, or is the only one of its method."""
    return name.split()[-1] not in NUMBERS or name.startswith(("categorical", "integers"))


def select_graph_cases(seeding, floatX, extra_cases=None):
    """Return the cases of one configuration. Only ("theano", "float64") covers every dtype."""
    cases = CASES | WITH_ROWS | (WEIGHTED if seeding == "hashed" else {}) | (extra_cases or {})
    is_full = (seeding, floatX) == ("theano", "float64")
    return {name: case for name, case in cases.items() if is_full or has_default_dtype(name)}


def compile_function(outputs, inputs=(), mode="FAST_COMPILE"):
    return pytensor.function(list(inputs), outputs, mode=mode)


def compute_digest(samples):
    """Return one hash of the dtypes, shapes and bytes of `samples`."""
    parts = (f"{sample.dtype} {sample.shape}".encode() + sample.tobytes() for sample in samples)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def compute_eager_digest(case):
    samples = [case.draw(mrg.Generator(7), n, nstreams=k) for n, k in EAGER_SHAPES]
    return compute_digest(samples)


def compute_graph_digests(seeding, floatX):
    """Return a digest of two evaluations of each case, which covers the state's advance."""
    cases = select_graph_cases(seeding, floatX, SINCE_0_2)
    with pytensor.config.change_flags(floatX=floatX):
        srng = SEEDINGS[seeding](7)
        draws = [c.draw(srng, n, nstreams=k) for c in cases.values() for n, k in GRAPH_SHAPES]
        f = compile_function(draws, mode=pytensor.compile.mode.Mode("py", None))
    calls = np.array([*f(), *f(), None], object)[:-1].reshape(2, len(cases), -1)
    return {name: compute_digest(calls[:, i].ravel()) for i, name in enumerate(cases)}


# What users store. Each builder returns an object, and each reader its next draws, by case.


def create_small_draws(sampler, cases):
    return {name: case.draw(sampler, 5) for name, case in cases.items() if has_default_dtype(name)}


def build_streams(seeding, floatX):
    with pytensor.config.change_flags(floatX=floatX):
        srng = SEEDINGS[seeding](7)
        return srng, create_small_draws(srng, select_graph_cases(seeding, floatX))


def read_draws(draws):
    f = compile_function(list(draws.values()), mode=pytensor.compile.mode.Mode("py", None))
    return dict(zip(draws, map(np.stack, zip(f(), f(), strict=True)), strict=True))


def read_streams(stored):
    """Evaluate the stored draws, then new ones, then a stored one after reseeding."""
    srng, draws = stored
    values = read_draws(draws)
    values["bits None:eager"] = srng.eager.bits(4)
    values["mask None:new"] = read_draws({"new": srng.binomial((40,), dtype="int8")})["new"]
    srng.seed()
    return values | read_draws({"bits None:rewound": draws["bits None"]})


def build_function(mode):
    srng, x = mrg.MRG_RandomStreams(7), pt.dvector("x")
    noisy = srng.normal(x.shape, avg=x, std=x, nstreams=4)
    return srng, compile_function([noisy, pt.grad(noisy.sum(), x)], [x], mode)


def read_function(stored):
    return {":function": np.array([stored[1](np.ones(5)) for _ in range(2)])}


def build_scan():
    srng, w = mrg.MRG_RandomStreams(7), pt.dscalar("w")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Scan return signature")
        path, _ = pytensor.scan(
            lambda h: h * w + srng.binomial(h.shape, nstreams=4), outputs_info=pt.ones(6), n_steps=3
        )
    return srng, w, [path, pt.grad(path[-1].sum(), w)]


def read_scan(stored):
    _, w, outputs = stored
    return read_compiled_scan(compile_function(outputs, [w]))


def build_compiled_scan():
    _, w, outputs = build_scan()
    return compile_function(outputs, [w])


def read_compiled_scan(f):
    return {":scan": np.array([np.append(*f(2.0)) for _ in range(2)])}


def build_after_jax():
    srng = mrg.MRG_RandomStreams.from_seed(7)
    draws = {"bits None": srng.bits(4)}
    compile_function(draws["bits None"], mode="JAX")()
    return srng, draws


def build_keys():
    key, seed = mrg.Key(7).fold_in(1).split(2)[1], pt.lscalar("seed")
    return key, create_small_draws(key, CASES | WITH_ROWS), seed, mrg.Key(seed).fold_in(2)


def read_keys(stored):
    key, draws, seed, symbolic = stored
    values = compile_function([key.bits(4), symbolic.bits(4)], [seed])(5)
    return read_draws(draws) | {"bits None:new": np.array(values)}


def build_distributions(create_sampler):
    """Return a draw of each distribution added in 0.2.0, and each continuous one's gradient."""
    sampler = create_sampler(7)
    draws = create_small_draws(sampler, SINCE_0_2)
    for method, parameters in CONTINUOUS.items():
        shared = {name: pytensor.shared(np.array(value)) for name, value in parameters.items()}
        cost = getattr(sampler, method)((3,), **shared, name=method).sum()
        gradients = pt.grad(cost**2, list(shared.values()))
        draws[f"gradient:{method}"] = pt.concatenate([gradient.ravel() for gradient in gradients])
    return draws


def build_rng_keys():
    """Return draws from `Key.from_rng()`: direct, through `seed`, and inside a scan."""
    key = mrg.Key.from_rng(np.random.default_rng(7))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Scan return signature")
        steps, _ = pytensor.scan(
            lambda: mrg.Key.from_rng(np.random.default_rng(8)).normal((2,)), n_steps=3
        )
    return key, {":normal": key.normal((3,)), ":seed": key.seed, ":scan": steps}


def read_rng_keys(stored):
    key, draws = stored
    return read_draws(draws | {":new": key.fold_in(3).bits(4)})


def build_symbolic_keys():
    seeds, std = pt.lmatrix("seeds"), pt.dmatrix("std")
    key = mrg.Key(seeds[0]).fold_in(seeds[1, 0])
    seed = pt.lvector("seed", shape=(2,))
    batched = pytensor.graph.vectorize_graph(mrg.Key(seed).normal((2,)), {seed: seeds})
    outputs = [key.seed, key.normal((4, 3), std=std, rows=[3, 1]), batched]
    return [seeds, std], outputs, compile_function(outputs[:2], [seeds, std])


def read_symbolic_keys(stored):
    inputs, outputs, function = stored
    arguments = np.array([[1, 2**40], [3, 4]]), np.arange(12.0).reshape(4, 3)
    values = [*compile_function(outputs, inputs)(*arguments), *function(*arguments)]
    return {f":{index}": value for index, value in enumerate(values)}


def build_function_with_symbolic_size(mode):
    """Return a compiled function with the ops that rewrites insert for `mode`."""
    srng, length = mrg.MRG_RandomStreams.from_seed(7), pt.lscalar("length")
    key = mrg.Key.from_rng(np.random.default_rng(7))
    outputs = [srng.gamma((length, 2), shape=2.5), key.bits(3)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The RandomType SharedVariables")
        return compile_function(outputs if mode != "JAX" else outputs[:1], [length], mode)


def read_function_with_symbolic_size(function):
    values = [*function(3), *function(2)]
    return {f":{index}": np.asarray(value) for index, value in enumerate(values)}


def build_initializer_graph():
    initializer = mrg.initializers.he_uniform(7)
    return initializer, {":graph": initializer.graph((4, 3), "float32")}


def read_initializer_graph(stored):
    return read_draws(stored[1]) | {":eager": stored[0]((2, 2), "float32")}


def build_dask_array():
    return mrg.dask.Generator(7).gamma((6, 3), shape=2.5, chunks=(2, 3))


def build_initializers():
    init, generator = mrg.initializers, mrg.Generator(7)
    return [
        *(init.Constant([1.0, 2, 3]), init.Zeros(), init.Ones(), init.Identity(2)),
        init.RandomUniform(-1, 2, generator, diag_num=2, diag_step=3, diag_val=9),
        init.RandomNormal(1, 2, generator),
        init.TruncatedNormal(1, 2, seed=8),
        init.he_normal(7),
        init.glorot_uniform(7, layout="out_in"),
        init.Orthogonal(2, seed=7),
    ]


def read_initializers(initializers):
    *others, orthogonal = (init((4, 3), "float32") for init in initializers)
    return {":initializers": np.array(others), ":signs of Orthogonal": np.sign(orthogonal)}


def read_generator(generator):
    names = ("uniform None", "normal float32", "bits None")
    return {name: np.asarray(CASES[name].draw(generator, 5)) for name in names}


class Stored(NamedTuple):
    build: Callable
    read: Callable
    is_hashed: bool = True


STORED = {
    **{
        f"streams-{seeding}-{floatX}": Stored(
            lambda s=seeding, x=floatX: build_streams(s, x), read_streams, seeding == "hashed"
        )
        for seeding in SEEDINGS
        for floatX in FLOATX
    },
    **{
        f"function-{mode.lower()}": Stored(lambda m=mode: build_function(m), read_function)
        for mode in ("FAST_COMPILE", "CVM", "NUMBA")
    },
    "scan": Stored(build_scan, read_scan),
    "function-scan": Stored(build_compiled_scan, read_compiled_scan),
    "after-jax": Stored(build_after_jax, read_streams),
    "keys": Stored(build_keys, read_keys),
    **{
        f"distributions-{name}": Stored(lambda c=create: build_distributions(c), read_draws)
        for name, create in (SEEDINGS | {"key": mrg.Key}).items()
    },
    "keys-from-rng": Stored(build_rng_keys, read_rng_keys),
    "keys-symbolic": Stored(build_symbolic_keys, read_symbolic_keys),
    **{
        f"function-size-{mode.lower()}": Stored(
            lambda m=mode: build_function_with_symbolic_size(m), read_function_with_symbolic_size
        )
        for mode in ("FAST_COMPILE", "JAX")
    },
    "initializer-graph": Stored(build_initializer_graph, read_initializer_graph),
    "dask-array": Stored(build_dask_array, lambda array: {":values": array.compute()}),
    "default-rng": Stored(
        lambda: mrg.random.default_rng(7), lambda generator: {":normal": generator.normal(size=4)}
    ),
    "initializers": Stored(build_initializers, read_initializers),
    "generator": Stored(lambda: mrg.Generator(7), read_generator),
    "dask": Stored(lambda: mrg.dask.Generator(7), read_generator),
    "bit-generator": Stored(
        lambda: np.random.Generator(mrg.MRG31k3p(7)),
        lambda generator: {":raw": generator.bit_generator.random_raw(4)},
    ),
}
