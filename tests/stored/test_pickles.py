"""The pickles of earlier releases load whole, and new pickles name only stored forms."""

import copy
import functools
import gzip
import pickle
from importlib import import_module

import numpy as np
import pytensor
import pytest

import mrgstreams as mrg
from mrgstreams import stored
from tests.helpers import DATA, assert_same, evaluate, run_python
from tests.stored import cases
from tests.stored.unpickling import collect_module_names

DIRECTORIES = sorted((DATA / "stored").glob("*-pytensor-*"))
LATEST = DIRECTORIES[-1]
FIXTURES = [
    pytest.param(directory, name, id=f"{directory.name}-{name}")
    for directory in DIRECTORIES
    for name in cases.STORED
    if (directory / f"{name}.pkl.gz").exists() or directory == LATEST
]
# NumPy pickles a bit generator by its public class.
PUBLIC_MODULES = {"mrgstreams.stored", "mrgstreams.bit_generator", "mrgstreams.random"}


def read_pickle(directory, name):
    return gzip.decompress((directory / f"{name}.pkl.gz").read_bytes())


def load_fixture(directory, name):
    has_arithmetic = name.startswith(("function", "scan", "keys", "distributions"))
    if has_arithmetic and not directory.name.endswith(pytensor.__version__):
        pytest.skip("PyTensor loads its own ops only in the version that pickled them")
    return pickle.loads(read_pickle(directory, name))


def assert_next_draws_match(values, directory, name):
    with np.load(directory / f"{name}.next.npz") as file:
        expected = dict(file)
    assert values.keys() == expected.keys()
    for key, value in values.items():
        case = cases.Case(None)  # exact, unless 0.1.0 recorded it
        if directory.name.startswith("0.1.0"):
            case = cases.ALL_CASES.get(key.partition(":")[0], case)
        assert (value.dtype, value.shape) == (expected[key].dtype, expected[key].shape), key
        if not case.is_pinned:  # all have a mean of 50 and a standard deviation of at most 7.2
            assert abs(value.mean() - 50) < 5 * 7.2 / np.sqrt(value.size) and value.std() > 2, key
            assert name == "keys" or (value[0] != value[1]).any(), key
        elif case.drift and cases.STORED[name].is_hashed and value.dtype == "float64":
            np.testing.assert_allclose(value, expected[key], rtol=0, atol=case.drift, err_msg=key)
        elif key.startswith("gradient"):  # NumPy's and LAPACK's rounding varies by processor
            np.testing.assert_allclose(value, expected[key], rtol=1e-12, atol=1e-14, err_msg=key)
        else:
            np.testing.assert_array_equal(value, expected[key], err_msg=key)


@pytest.mark.parametrize(("directory", "name"), FIXTURES)
def test_released_pickle_continues_its_streams(directory, name, python_linker):
    assert_next_draws_match(cases.STORED[name].read(load_fixture(directory, name)), directory, name)


# A Dask array is a graph of tasks, which name their functions.
@pytest.mark.parametrize("name", sorted(cases.STORED.keys() - {"function-numba", "dask-array"}))
def test_new_pickle_names_only_stored_forms(name, python_linker):
    data = pickle.dumps(load_fixture(LATEST, name))
    assert collect_module_names(data) <= PUBLIC_MODULES
    assert not any(word in data for word in (b"_like_theano", b"_device", b"_words"))
    assert_next_draws_match(cases.STORED[name].read(pickle.loads(data)), LATEST, name)


def test_every_stored_name_and_released_path_resolves():
    for name, form in stored._FORMS.items():
        assert issubclass(stored._resolve_name(form.qualified_name), stored.Stored), name
    for old, current in stored._RELEASED_PATHS.items():
        if old.endswith("*"):
            assert import_module(f"mrgstreams.{current.removesuffix('.*')}").__file__
        else:
            assert stored._resolve_name(old) is stored._resolve_name(current)


def test_state_used_by_jax_loads_without_jax(tmp_path):
    (tmp_path / "old").write_bytes(read_pickle(DIRECTORIES[1], "after-jax"))
    (tmp_path / "new").write_bytes(pickle.dumps(cases.build_after_jax()))
    program = (
        "import pickle, sys; sys.modules['jax'] = None\n"
        "for path in sys.argv[1:]:\n"
        "    print(*pickle.load(open(path, 'rb'))[1]['bits None'].eval(mode='FAST_COMPILE'))"
    )
    lines = run_python("-c", program, tmp_path / "old", tmp_path / "new").stdout.splitlines()
    with np.load(LATEST / "after-jax.next.npz") as file:
        assert lines == [" ".join(map(str, file["bits None"][0]))] * 2


@pytest.mark.parametrize("floatX", cases.FLOATX)
@pytest.mark.parametrize("seeding", cases.SEEDINGS)
@pytest.mark.parametrize("directory", DIRECTORIES[1:], ids=lambda path: path.name)
def test_released_checkpoint_continues_its_streams(directory, seeding, floatX):
    name, (srng, draws) = f"streams-{seeding}-{floatX}", cases.build_streams(seeding, floatX)
    with np.load(directory / f"{name}.state.npz") as file:
        srng.set_state(file)
    assert_next_draws_match(cases.read_streams((srng, draws)), directory, name)


def test_objects_of_the_first_format_load():
    directory = DATA / "stored" / "0.1.0-first"
    objects = pickle.loads((directory / "objects.pkl").read_bytes())
    srng, draws = objects["streams"]
    values = [
        *evaluate([*draws, objects["key"].bits(3)]),
        srng.eager.bits(3),
        objects["generator"].bits(3),
        objects["bit generator"].random_raw(3),
        objects["initializer"]((2, 2), "float32"),
    ]
    with np.load(directory / "next.npz") as file:
        for value, expected in zip(values, file.values(), strict=True):
            assert_same(value, expected)
        with np.load(directory / "state.npz") as state:
            srng.set_state(state)
        assert_same(evaluate(draws[0]), file["arr_0"])


class Annotated(mrg.Generator):
    def __init__(self, seed):
        super().__init__(seed)
        self._note, self.words = "mine", 3


def copy_by_pickling(value, protocol):
    return pickle.loads(pickle.dumps(value, protocol))


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, *(functools.partial(copy_by_pickling, protocol=p) for p in (0, 2, 5))],
)
def test_user_subclass_keeps_its_class_and_attributes(duplicate):
    other = duplicate(Annotated(3))
    assert (type(other), other._note, other.words, other.device) == (Annotated, "mine", 3, "cpu")
    assert_same(other.bits(3), mrg.Generator(3).bits(3))


def test_every_initializer_has_a_stored_name():
    names = set(mrg.initializers.__all__) - {"Initializer"}
    for name in (name for name in names if name[0].isupper()):
        assert type(stored.new(name)) is getattr(mrg.initializers, name)


def test_pickle_of_later_release_raises(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stored, "VERSION", stored.VERSION + 1)
        data = pickle.dumps(mrg.Generator(1))
    for later in (data, pickle.dumps(mrg.Generator(1)).replace(b"Generator", b"Newcomers")):
        with pytest.raises(ValueError, match="upgrade mrgstreams"):
            pickle.loads(later)
