"""Validation of states, and jumps between them."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrgstreams as mrg
from mrgstreams.engine.state import repeat_jump
from tests import model
from tests.helpers import assert_same


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (np.zeros((2, 6), "int32"), ValueError, "no state of MRG31k3p"),
        ([[1, 1, 1, -1, 1, 1]], ValueError, "no state of MRG31k3p"),
        ([[2**31 - 1] * 6], ValueError, "no state of MRG31k3p"),
        (np.ones((0, 6), "int32"), ValueError, "state must have shape"),
        (np.ones((2, 5), "int32"), ValueError, "state must have shape"),
        (np.ones((1, 6)), TypeError, "state must hold integers"),
        (None, TypeError, "state must hold integers"),
    ],
)
def test_set_value_validates_table(table, error, message):
    state = mrg.MRG_RandomStreams().uniform((3,)).rstate
    before = state.get_value()
    with pytest.raises(error, match=message):
        state.set_value(table)
    assert_same(state.get_value(), before)


def test_kernel_validates_table(mode):
    state = pt.imatrix()
    f = pytensor.function(
        [state], mrg.rng_mrg.mrg_uniform.new(state, 1, "float32", (9,)), mode=mode
    )
    for table, message in [
        (np.zeros((2, 6)), "row 0 of the state is invalid"),
        (np.ones((0, 6)), "rows of 6"),
        (np.ones((2, 5)), "rows of 6"),
    ]:
        with pytest.raises(ValueError, match=message):
            f(table.astype("int32"))


def test_read_only_fortran_table_is_not_modified(mode):
    state, table = pt.imatrix(), mrg.MRG_RandomStreams().get_substream_rstates(4)
    f = pytensor.function(
        [state], mrg.rng_mrg.mrg_uniform.new(state, 1, "float32", (9,)), mode=mode
    )
    fortran_table = np.asfortranarray(table)
    fortran_table.flags.writeable = False
    for actual, expected in zip(f(fortran_table), f(table), strict=True):
        assert_same(actual, expected)
    assert_same(fortran_table, table)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "uint32", "uint64", ">i4"])
def test_six_word_seed_of_any_integer_dtype(dtype):
    assert mrg.MRG_RandomStreams(np.arange(1, 7, dtype=dtype)).rstate.tolist() == [1, 2, 3, 4, 5, 6]


@settings(max_examples=10)
@given(st.integers(0, 2**180), st.sampled_from([[1, 0, 0, 0, 0, 1], [12345] * 6]))
def test_repeat_jump_matches_matrix_power(steps, source):
    state = mrg.Generator(1).get_state()["rstate"]
    actual = repeat_jump(source, model.jump_state(source, steps), state)
    assert actual.tolist() == model.jump_state(state, steps)
