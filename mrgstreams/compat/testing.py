"""`theano.tests.unittest_tools`, the part that the tests of a program's op use."""

from typing import Any

import numpy as np

from mrgstreams.compat import gradients
from mrgstreams.compat.configuration import config

__all__ = ["assert_allclose", "fetch_seed", "seed_rng", "verify_grad"]


def fetch_seed(pseed: Any = None) -> int | None:
    seed = pseed or config.unittests.rseed
    return None if seed == "random" else int(seed)


def seed_rng(pseed: Any = None) -> int | None:
    seed = fetch_seed(pseed)
    np.random.seed(seed)
    return seed


def verify_grad(
    op: Any, pt: Any, n_tests: int = 2, rng: Any = None, *arguments: Any, **options: Any
) -> None:
    gradients.verify_grad(
        op, pt, n_tests, rng or np.random.RandomState(fetch_seed()), *arguments, **options
    )


def assert_allclose(expected: Any, value: Any, rtol: Any = None, atol: Any = None) -> None:
    is_float32 = np.float32 in (np.asarray(expected).dtype, np.asarray(value).dtype)
    atol = (1e-5 if is_float32 else 1e-8) if atol is None else atol
    expected, value = np.broadcast_arrays(expected, value)
    np.testing.assert_allclose(expected, value, 1e-5 if rtol is None else rtol, atol)
