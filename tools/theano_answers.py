"""The draws whose values are recorded from the real Theano, and the script that records them.

python=$(tools/install_theano.sh /tmp/theano)
THEANO_FLAGS=blas.ldflags= $python tools/theano_answers.py tests/data/theano.npz
"""

import sys

import numpy as np

CALL_COUNT = 2
EDGE_COUNT = 300  # the values that are recorded from each end of a large array


def make_inputs(floatX):
    weights = (np.arange(1, 29) * 7 % 11 + 1).reshape(4, 7)
    return [(weights / weights.sum(axis=1, keepdims=True)).astype(floatX), np.int64(5)]


def build_draws(streams_class, T, floatX):
    """Return the streams, the symbolic inputs and the named draws, in either library."""
    p, n = T.matrix("p", dtype=floatX), T.lscalar("n")
    srng = streams_class(1234)
    draws = {
        "uniform tuple": srng.uniform((20, 3)),
        "uniform tiny": srng.uniform((5,)),
        "uniform scalar": srng.uniform(()),
        "uniform large": srng.uniform((100_001,)),
        "uniform numpy ints": srng.uniform((np.int64(20), 3)),
        "uniform shape": srng.uniform(p.shape),
        "uniform mixed": srng.uniform((n, 3)),
        "uniform symbolic large": srng.uniform((n * 4001,)),
        "uniform vector": srng.uniform(T.stack([n, n + 1]), ndim=2),
        "uniform nstreams": srng.uniform((999,), nstreams=7),
        "uniform float32": srng.uniform((50,), dtype="float32"),
        "uniform float64": srng.uniform((50,), dtype="float64"),
        "bounded": srng.uniform((50,), low=-2.0, high=3.0),
        "bounded array": srng.uniform(p.shape, low=-p, high=3),
        "normal even": srng.normal((6, 7)),
        "normal odd": srng.normal((7, 7), avg=1.0, std=2.0),
        "normal scalar": srng.normal(()),
        "normal large": srng.normal((40_001,)),
        "normal nstreams": srng.normal((101,), nstreams=3),
        "normal array": srng.normal(p.shape, avg=p, std=p + 1),
        "normal float32": srng.normal((50,), dtype="float32"),
        "truncated": srng.truncated_normal((9,)),
        "truncated option": srng.normal((9,), truncate=True),
        "binomial tuple": srng.binomial((30, 20), p=0.3),
        "binomial array": srng.binomial(p.shape, p=p * 3, dtype=floatX),
        "binomial int8": srng.binomial((n, 40), p=0.8, dtype="int8"),
        "multinomial": srng.multinomial(pvals=p),
        "multinomial n": srng.multinomial(pvals=p, n=25, dtype=floatX),
        "multinomial symbolic n": srng.multinomial(pvals=p, n=n, nstreams=3),
        "choice": srng.choice(size=5, p=p, replace=False),
        "choice symbolic": srng.choice(size=n, p=p, replace=False),
        "wo_replacement": srng.multinomial_wo_replacement(pvals=p, n=7),
        "bounded numpy float": srng.uniform((9,), low=-np.sqrt(2.0), high=np.sqrt(2.0)),
        "uniform int16 bound": srng.uniform((9,), low=0, high=2**14),
        "uniform int32 bound": srng.uniform((9,), low=0, high=2**15),
        "binomial floatX": srng.binomial((9,), p=np.float64(0.3), dtype="floatX"),
        "uniform six words": streams_class([1, 2, 3, 4, 5, 6]).uniform((12,)),
        "uniform default seed": streams_class().uniform((12,)),
    }
    return srng, [p, n], draws


def take_edges(array):
    flat = np.ravel(array)
    return (
        flat
        if flat.size <= 2 * EDGE_COUNT
        else np.concatenate([flat[:EDGE_COUNT], flat[-EDGE_COUNT:]])
    )


def evaluate_draws(function, streams_class, T, floatX):
    srng, arguments, draws = build_draws(streams_class, T, floatX)
    f = function(arguments, list(draws.values()))
    results = {}
    for call in range(CALL_COUNT + 1):
        if call == CALL_COUNT:
            srng.seed(99)
        for name, value in zip(draws, f(*make_inputs(floatX))):  # noqa: B905
            results[f"{name}/{call}"] = take_edges(value)
            results[f"shape of {name}"] = np.array(np.shape(value))
    results["state rstate"] = np.array(srng.rstate)
    for i, (state, *_) in enumerate(srng.state_updates):
        results[f"state {i}"] = state.get_value()[0]
    results["state substreams"] = srng.get_substream_rstates(3, floatX)
    return results


if __name__ == "__main__":
    import theano
    from theano.sandbox.rng_mrg import MRG_RandomStreams

    answers = {}
    for floatX in ("float32", "float64"):
        theano.config.floatX = floatX
        for key, value in evaluate_draws(
            theano.function, MRG_RandomStreams, theano.tensor, floatX
        ).items():
            answers[f"{floatX}:{key}"] = value
    np.savez_compressed(sys.argv[1], **answers)
