"""Compiled functions to time, for both PyTensor and Theano.

As a script under Theano's Python, this module is the worker: each input line is [factory name,
*arguments], "time" or "memory".
"""

from __future__ import annotations

import contextlib
import io
import json
import runpy
import sys
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import make_namespace
from benchmarks.timing import make_timer

ROOT = Path(__file__).parents[1]
NOISE_KINDS = ("dropout", "normals")


def make_draw(
    library: Any, r: Any, mode: Any, expression: str, n: int, symbolic: bool
) -> Callable[[], Any]:
    values = make_namespace(expression, n, library.shared)
    values["n"] = library.shared(np.int64(n)) if symbolic else n
    f = library.function([], eval(expression, dict(values, r=r)), mode=mode)
    return (lambda: np.asarray(f())) if mode == "JAX" else f


def make_graph_builder(library: Any, r: Any, mode: Any) -> Callable[[], Any]:
    x = library.tensor.matrix()
    return lambda: r.uniform(size=x.shape)


def make_scan(
    library: Any, r: Any, mode: Any, noise_kind: str, units: int, symbolic: bool, train: bool
) -> Callable[[], Any]:
    """Compile 1,000 steps of an RNN with batch size `units // 2` and one draw per step."""
    T, shape = library.tensor, (units // 2, units)
    start = library.shared(np.ones(shape))
    w = library.shared(np.random.RandomState(0).randn(units, units) * (2 / units) ** 0.5)

    def step(h: Any) -> Any:
        size = h.shape if symbolic else shape
        if noise_kind == "dropout":
            return T.tanh(T.dot(h * (r.uniform(size=size) < 0.8), w))
        return T.tanh(T.dot(h, w) + r.normal(size=size))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path, updates = library.scan(step, outputs_info=start, n_steps=1000)
    cost = path[-1].sum()
    return library.function([], T.grad(cost, w) if train else cost, updates=updates, mode=mode)


def make_training_step(
    library: Any, r: Any, mode: Any, program: str, call: str
) -> Callable[[], Any]:
    """Run examples/theano_`program`.py, and return a function that evaluates `call` in it.

    Under Theano, the PyTensor names that the examples use are first mapped to Theano's.
    """
    if library.__name__ == "theano":
        from theano.sandbox import rng_mrg

        T = library.tensor
        T.sigmoid, T.softplus, T.special = T.nnet.sigmoid, T.nnet.softplus, T
        T.softmax, T.specify_broadcastable = lambda x, axis: T.nnet.softmax(x), T.addbroadcast
        shared = library.compile.shared
        library.shared = lambda value, shape=None, **k: shared(
            value, **dict(k, **_get_broadcastable(shape))
        )
        T.TensorType.shape = property(lambda self: [1 if b else None for b in self.broadcastable])
        sys.modules.update({"pytensor": library, "pytensor.tensor": T, "mrgstreams": rng_mrg})
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        namespace = runpy.run_path(str(ROOT / "examples" / f"theano_{program}.py"))
    return eval(f"lambda: {call}", namespace)


def _get_broadcastable(shape: Any) -> dict[str, Any]:
    return {} if shape is None else {"broadcastable": [length == 1 for length in shape]}


def measure_peak_megabytes(call: Callable[[], Any]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    import theano
    from theano.sandbox.rng_mrg import MRG_RandomStreams

    call: Callable[[], Any] = int
    timer = None
    for request in map(json.loads, sys.stdin):
        response = None
        if request == "time":
            timer = timer or make_timer(call)
            response = timer()
        elif request == "memory":
            response = measure_peak_megabytes(call)
        else:
            call, timer = (
                globals()[request[0]](theano, MRG_RandomStreams(1), None, *request[1:]),
                None,
            )
        print(json.dumps(response), flush=True)
