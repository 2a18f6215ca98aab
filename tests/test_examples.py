"""The examples, run as a user would. test_theano.py runs those that were written for Theano."""

import re

import numpy as np
import pytest

from tests.helpers import run_python


def test_dropout_example():
    assert float(run_python("examples/dropout.py").stdout.split()[-1]) > 0.95


def test_embedding_example():
    assert "rows that changed: [1, 3]" in run_python("examples/lazy_embedding.py").stdout


def test_monte_carlo_example():
    one, four = re.findall(r"\d\.\d+", run_python("examples/monte_carlo_dask.py").stdout)
    assert one == four and float(one) == pytest.approx(np.pi, abs=0.002)


def test_queue_example():
    output = run_python("examples/queue_simulation.py").stdout
    mean, low, high, exact = map(float, re.findall(r"\d\.\d+", output))
    assert abs(mean - exact) < high - low < 0.1  # the interval's width is 4 standard errors
    assert int(re.search(r"(\d+) times", output)[1]) > 10
