"""Behaviour that can be observed only in a new process."""

import pickle

import cloudpickle
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.helpers import run_python
from tests.ops.serial import assert_in_sequence, draw_serial


@pytest.mark.parametrize("mode", ["NUMBA"])
def test_pickled_numba_function_draws_in_new_process(mode, tmp_path):
    std = pt.scalar()
    with pytensor.config.change_flags(numba__cache=False):
        f = pytensor.function([std], mrg.Key(1).normal((2,), std=std), mode=mode)
    (tmp_path / "f").write_bytes(cloudpickle.dumps(f.vm.jit_fn))
    program = """
import pickle, sys, numpy
print(pickle.load(open(sys.argv[1], "rb"))(numpy.array(2.0))[0].tolist())
"""
    expected = mrg.Generator(1).normal((2,), std=2.0)
    assert run_python("-c", program, tmp_path / "f").stdout == f"{expected.tolist()}\n"


def test_unpickling_graph_registers_rewrites_and_linkers(tmp_path):
    (tmp_path / "graph").write_bytes(pickle.dumps(draw_serial((2,))))
    program = """
import pickle, sys, pytensor
sample = pickle.load(open(sys.argv[1], "rb"))
for mode in ("FAST_COMPILE", "NUMBA", "CVM"):
    print(*pytensor.function([], sample, mode=mode)())
assert "mrgstreams.streams" not in sys.modules
"""
    output = run_python("-W", "error", "-c", program, tmp_path / "graph").stdout
    assert_in_sequence(np.array(output.split(), float))


def test_dask_with_query_planning():
    program = """
import dask.array as da, numpy as np, mrgstreams as mrg
avg, std = np.arange(12.0).reshape(4, 3), np.arange(1.0, 4)
def draws(generator, lazy, **chunks):
    yield generator.uniform((5, 7), **chunks)[1:4].T
    yield generator.normal(avg=lazy(avg), std=std, **chunks) + 1
    yield generator.dirichlet(alpha=lazy(avg + 1), **chunks)
    yield generator.poisson((), lam=3.0)
chunked = draws(mrg.dask.Generator(1), lambda array: da.from_array(array, 2), chunks=3)
for lazy, expected in zip(chunked, draws(mrg.Generator(1), np.asarray), strict=True):
    print(hasattr(lazy, "expr") and np.array_equal(lazy.compute(), expected))
"""
    assert run_python("-c", program, DASK_ARRAY__QUERY_PLANNING="True").stdout == "True\n" * 4
