"""Models that release 0.2.0 pickled under the launcher load, and continue as they did there."""

import io
import json
import pickle
import zipfile
from importlib import import_module
from pkgutil import resolve_name

import numpy as np
import pytensor
import pytest

from tests.compat.pickles import models
from tests.helpers import DATA
from tests.stored.launcher_cases import MODELS
from tests.stored.unpickling import collect_module_names


def read_member(name):
    with zipfile.ZipFile(DATA / "stored" / "0.2.0-launcher.zip") as archive:
        return archive.read(name)


@pytest.mark.skipif(pytensor.__version__ != "3.4.1", reason="PyTensor's ops were pickled by 3.4.1")
@pytest.mark.parametrize("is_pickled_again", [False, True])
@pytest.mark.parametrize("name", [build.__name__ for build in MODELS])
def test_released_model_continues(theano, name, is_pickled_again):
    data = read_member(f"{name}.pkl")
    if is_pickled_again:
        import_module("theano.tensor.nnet")  # its functions are then pickled under Theano's names
        data = pickle.dumps(pickle.loads(data))
        assert collect_module_names(data) <= {"mrgstreams.stored"}
    with theano.change_flags(floatX="float32"):
        values = models.use(theano, pickle.loads(data))
    with np.load(io.BytesIO(read_member(f"{name}.npz"))) as file:
        for index, (actual, expected) in enumerate(zip(values, file.values(), strict=True)):
            np.testing.assert_allclose(actual, expected, 1e-4, 1e-5, err_msg=index, strict=True)


def test_every_function_and_class_pickled_by_reference_resolves(theano):
    unresolved = []
    for module, name in json.loads(read_member("references.json")).values():
        try:
            assert callable(resolve_name(f"{module}:{name}"))
        except (ImportError, AttributeError):
            unresolved.append(f"{module}.{name}")
    assert sorted(set(unresolved)) == [], "add these to _RELEASED_PATHS in stored.py"
