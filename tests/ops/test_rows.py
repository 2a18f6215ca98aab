import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.gradient import pushforward

import mrgstreams as mrg
from tests.helpers import assert_same, scan


def test_jvp_selects_rows_of_tangent():
    avg, tangent = pt.matrix(), np.arange(6.0).reshape(3, 2)
    sample = mrg.Key(1).normal((3, 2), avg=avg, rows=[2, 0])
    jvp = pushforward(sample, avg, pt.as_tensor(tangent), use_op_pushforward=True)
    assert_same(jvp.eval({avg: np.zeros((3, 2))}), tangent[[2, 0]])


@pytest.mark.parametrize("is_in_scan", [False, True])
def test_jax_validates_row_count_of_parameter(is_in_scan):
    avg, row_count = pt.matrix(), pt.lscalar()

    def draw(seed):
        return mrg.Key(seed).normal((row_count, 2), avg=avg, rows=[2, 0])

    sample = scan(draw, sequences=pt.arange(2))[0][1] if is_in_scan else draw(1)
    f = pytensor.function(*pickle.loads(pickle.dumps(([avg, row_count], sample))), mode="JAX")
    for means in (np.eye(3, 2), np.eye(1, 2)):
        assert_same(f(means, 3), mrg.Generator(1).normal((3, 2), avg=means)[[2, 0]])
    with pytest.raises(mrg.BroadcastError, match="first axis"):
        f(np.eye(2, 2), 3)
