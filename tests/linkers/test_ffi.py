"""The status that a draw returns to an XLA program in place of failing its execution."""

import jax
import numpy as np
import pytest

import mrgstreams as mrg
from mrgstreams.engine.kernel import Source, Spec
from mrgstreams.linkers.jax import ffi
from mrgstreams.ops.draw import Draw
from tests.helpers import assert_same

NORMAL = Draw(Spec("normal", "float32", source=Source.SEED), ndim=1)
SEED = np.array([1, 0, 0, 0], np.int32)


@pytest.mark.parametrize("platform", [None, "cpu", "tpu"], ids=["any", "cpu", "callback"])
def test_status_keeps_the_first_error(platform):
    @jax.jit
    def draw_twice(first_std, second_std):
        status, results = ffi.create_status(), [jax.ShapeDtypeStruct((5,), np.float32)]
        for std in (first_std, second_std):
            inputs = SEED, np.array(5), np.array(0.5), std
            (sample,), status = ffi.lower_draw(NORMAL, inputs, results, status, platform)
        return sample, status

    sample, status = draw_twice(*np.float32([1, 2]))
    ffi.raise_for_status(status)
    assert_same(sample, mrg.Generator(1).normal(5, avg=0.5, std=2, dtype="float32"))
    for stds, first_invalid in [((1, -2), -2), ((-1, -2), -1), ((-3, 2), -3)]:
        with pytest.raises(ValueError, match=f"std must .* {first_invalid}$"):
            ffi.raise_for_status(draw_twice(*np.float32(stds))[1])


@pytest.mark.parametrize("has_status", [True, False])
def test_cuda_lowering_needs_no_gpu_and_has_no_callback(has_status):
    def draw(seed, std):
        inputs, results = (seed, np.array(5), np.array(0.5), std), [jax.ShapeDtypeStruct((5,), "f")]
        return ffi.lower_draw(NORMAL, inputs, results, ffi.create_status() if has_status else None)

    program = jax.jit(draw).trace(SEED, np.float32(1)).lower(lowering_platforms=("cuda",)).as_text()
    assert ("@mrgstreams_draw(" if has_status else "@mrgstreams_draw_blocking(") in program
    assert "callback" not in program
