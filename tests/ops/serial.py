"""Draws whose successive values are one fixed sequence, so that a repeat or a gap is detected."""

import numpy as np

import mrgstreams as mrg
from tests.helpers import assert_same, evaluate


def draw_serial(size):
    """Draw uniforms from one substream, so that successive values are `get_serial_values`."""
    return mrg.MRG_RandomStreams(1).uniform(size, nstreams=1)


def get_serial_values(count):
    return evaluate(draw_serial((count,)))


def assert_in_sequence(*results):
    values = np.concatenate([np.ravel(result) for result in results])
    assert_same(values, get_serial_values(len(values)))
