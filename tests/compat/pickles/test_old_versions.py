"""Pickles of Theano 0.7 to 0.9, from tools/record_old_theano_models.py."""

import json
import pickle
import zipfile

import numpy as np
import pytest

from tests.compat.pickles.old_models import FILTERS, IMAGES, LABELS
from tests.helpers import DATA

pytestmark = [
    pytest.mark.parametrize("version", ["0.7", "0.8", "0.9"]),
    pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning"),
]


def read_member(name):
    with zipfile.ZipFile(DATA / "theano-old-models.zip") as archive:
        return archive.read(name)


def test_pickled_function_continues_training(theano, version):
    train = pickle.loads(read_member(f"{version}-trainer.pkl"), encoding="latin1")
    actual = [np.hstack(train(IMAGES, LABELS)) for _ in range(3)]
    np.testing.assert_allclose(actual, json.loads(read_member(f"{version}-trainer.json")), 1e-5)


def test_gpu_model_matches_the_cpu_ops(theano, version):
    T = theano.tensor
    model = pickle.loads(read_member(f"{version}-gpu.pkl"), encoding="latin1")
    images, filters, outputs = model["images"], model["filters"], model["outputs"]
    np.testing.assert_array_equal(filters.get_value(), FILTERS, strict=True)

    convolved = T.nnet.conv2d(images, filters, None, None, (1, 1), (2, 2), filter_flip=False)
    expected = [
        T.signal.pool.pool_2d(convolved, (2, 2), True, (1, 1), (1, 1)),
        T.nnet.conv2d(images, filters, border_mode="full", filter_flip=False),
        theano.sandbox.rng_mrg.MRG_RandomStreams(5).uniform((7,), dtype="float32", nstreams=3),
    ]
    compute_actual, compute_expected = (
        theano.function([images], [*graph, T.grad(graph[0].sum() + graph[1].sum(), filters)])
        for graph in (outputs, expected)
    )
    for _ in range(2):
        for pair in zip(compute_actual(IMAGES), compute_expected(IMAGES), strict=True):
            np.testing.assert_allclose(*pair, rtol=1e-5, strict=True)
    assert model["streams"].state_updates[0][0].get_value().shape == (3, 6)
