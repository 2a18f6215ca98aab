"""The Dask interface."""

import logging
import os
import pickle
import time

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client

import mrgstreams as mrg
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same, evaluate, raises_and_keeps_state


@pytest.mark.parametrize("chunks", [None, 7, -1, "auto", "1 kiB", (4, -1), {1: 3}])
def test_successive_draws_match_generator_for_any_chunks(chunks):
    lazy, eager = mrg.dask.Generator(1), mrg.Generator(1)
    names = ["uniform, arrays", "normal", "normal, float32", "mask, arrays", "integers", "bits"]
    draws = [DRAWS[name] for name in names]
    arrays = dask.compute(*(draw(lazy, chunks=chunks) for draw in draws))
    for draw, array in zip(draws, arrays, strict=True):
        assert_same(array, draw(eager))


def test_dask_parameters_match_numpy_parameters():
    avg, std = np.arange(12.0).reshape(12, 1), np.arange(5)
    lazy = mrg.dask.Generator(1).normal(
        avg=da.from_array(avg, 5), std=da.from_array(std, 2), chunks=3
    )
    assert_same(lazy.compute(), mrg.Generator(1).normal(avg=avg, std=std))


def test_draws_with_different_parameters_have_different_keys():
    first, second = (mrg.dask.Generator(1).normal(avg=np.full(4, a), chunks=2) for a in (0, 1))
    np.testing.assert_allclose((second - first).compute(), 1)


def test_dask_parameter_is_validated_and_supplies_chunks():
    lazy = mrg.dask.Generator(1).normal(std=da.from_array(np.array([1.0, 1.0, -5.0]), 2))
    assert lazy.chunks == ((2, 1),)
    with pytest.raises(ValueError, match="std must be at least 0"):
        lazy.compute()


@pytest.mark.parametrize("method", ["uniform", "integers"])
def test_broadcast_bounds_are_not_materialized(method):
    low, high = np.zeros((10**6, 1)), np.broadcast_to(9, (10**6, 10**6))
    for bounds in [dict(low=low, high=high), dict(low=low, high=high[0].copy())]:
        lazy = getattr(mrg.dask.Generator(1), method)(**bounds, chunks=(1000, 1000))
        row = getattr(mrg.Generator(1), method)(**bounds, rows=3)
        assert_same(lazy[3, :5].compute(), row[:5])


def test_slice_of_large_array_computes_one_chunk():
    lazy = mrg.dask.Generator(1).normal((10**6, 10**6), chunks=1000)
    corner = lazy[-2:, -3:]
    (optimized,) = dask.optimize(corner)
    assert len(optimized.dask) <= 3 and len(pickle.dumps(dict(optimized.dask))) < 5000
    assert_same(corner.compute(), mrg.Generator(1).normal((10**6, 10**6), rows=[-2, -1])[:, -3:])


def test_invalid_chunks_keep_state():
    generator = mrg.dask.Generator(1)
    with raises_and_keeps_state(generator, ValueError, "Chunks do not add up"):
        generator.normal(5, chunks=((2, 2),))


@pytest.fixture(scope="module")
def client():
    with Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # even None takes port 8787, which may be in use
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as client:
        yield client


def exit_worker_once(block, marker, block_id=None):
    time.sleep(0.02)
    if block_id == (5, 1) and not marker.exists():
        marker.touch()
        os._exit(1)
    return block


def test_result_is_unchanged_after_worker_failure(client, tmp_path):
    lazy = mrg.dask.Generator(1).normal((1000, 300), avg=np.arange(300), chunks=100)
    result = lazy.map_blocks(exit_worker_once, tmp_path / "died", dtype=lazy.dtype).compute()
    assert (tmp_path / "died").exists()
    assert_same(result, mrg.Generator(1).normal((1000, 300), avg=np.arange(300)))


def draw_replica(srng):
    return evaluate(srng.normal(5), "NUMBA").tolist()


def test_replicas_differ_and_reproduce(client):
    def create_children():
        return mrg.MRG_RandomStreams.from_seed(1).split(3)

    remote = client.gather(client.map(draw_replica, create_children(), pure=False))
    assert len(set(map(tuple, remote))) == 3
    assert remote == list(map(draw_replica, create_children()))


def test_lazy_single_trial_is_bernoulli():
    lazy = mrg.dask.Generator(1).binomial(60, n=da.ones(1, dtype=int).sum(), p=0.5, chunks=7)
    assert_same(lazy.compute(), mrg.Generator(1).bernoulli(60, p=0.5))


def test_documented_replacement_for_dask_permutation():
    x = da.arange(10, chunks=3)
    with pytest.raises(AttributeError, match="arange"):
        da.random.default_rng(mrg.MRG31k3p(1)).permutation(x)
    order = mrg.Generator(1).permutation(n=len(x))
    assert_same(x[order].compute(scheduler="sync"), order)
