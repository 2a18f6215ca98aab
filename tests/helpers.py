import os
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytensor
import pytest

from mrgstreams import Generator, Key, MRG_RandomStreams, rng_mrg
from tests import model
from tests.distribution_cases import DRAWS  # noqa: F401

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"


def assert_same(actual, expected, label=""):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), label, strict=True)


def assert_same_state(first, second):
    assert first.keys() == second.keys()
    for key in first:
        assert_same(first[key], second[key])


@contextmanager
def raises_and_keeps_state(sampler, error, message):
    """Assert that the `with` body raises `error`, and leaves the state of `sampler` unchanged."""
    before = sampler.get_state()
    with pytest.raises(error, match=message):
        yield
    assert_same_state(sampler.get_state(), before)


def evaluate(outputs, mode="FAST_COMPILE"):
    return pytensor.function([], outputs, mode=mode)()


# The interfaces that hash their seed. Each evaluates `draw(sampler)` for a new sampler of `seed`.
HASHED_INTERFACES = {
    "Generator": lambda seed, draw: draw(Generator(seed)),
    "from_seed": lambda seed, draw: evaluate(draw(MRG_RandomStreams.from_seed(seed))),
    "Key": lambda seed, draw: evaluate(draw(Key(seed))),
}


def get_first_words(seed, count):
    """Return the first `count` 31-bit words of the first draw of `seed`, from the exact model."""
    table = MRG_RandomStreams.from_seed(seed).get_substream_rstates(256)
    return model.generate_words(table, count)[0].astype(object)


def scan(*args, **kwargs):
    """Call `scan` with Theano's return signature, without PyTensor's deprecation warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Scan return signature|pytensor.scan is deprecated")
        return pytensor.scan(*args, **kwargs)


def run_python(*arguments, check=True, text=True, cwd=ROOT, **environment):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=text,
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
    )
    assert result.returncode == 0 or not check, result.stderr
    return result


def draw_reference_samples(op, mode, parallel):
    """Draw 12 streams by 7 substreams by 5 samples through `op.new`, in SSJ's reference order."""
    shared = pytensor.shared(np.ones((1, 6), np.int32))
    next_state, sample = op.new(shared, ndim=None, dtype="float64", size=(7 if parallel else 1,))
    f = pytensor.function([], sample, updates={shared: next_state}, mode=mode)
    stream, samples = [12345] * 6, []
    for _ in range(12):
        rows = [np.array(stream, np.int32)]
        while len(rows) < 7:
            rows.append(rng_mrg.ff_2p72(rows[-1]))
        for table in [rows] if parallel else [[row] for row in rows]:
            shared.set_value(np.array(table))
            samples.append(np.array([f() for _ in range(5)]).T)
        stream = rng_mrg.ff_2p134(stream)
    return np.ravel(samples)
