import io
import pickle
import zipfile

import numpy as np
import pytest

from tests.compat.pickles import models
from tests.helpers import DATA

# NumPy's own pickles from those years name a module that it now warns about.
pytestmark = pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")
NAMES = [build.__name__ for build in models.MODELS]


def open_member(name):
    with zipfile.ZipFile(DATA / "theano-models.zip") as archive:
        return io.BytesIO(archive.read(name))


def assert_matches_theano(theano, model, name):
    with theano.change_flags(floatX="float32"), np.load(open_member(f"{name}.npz")) as expected:
        for index, (actual, recorded) in enumerate(
            zip(models.use(theano, model), expected.values(), strict=True)
        ):
            np.testing.assert_allclose(
                actual, recorded, 1e-4, 1e-5, err_msg=str(index), strict=True
            )


@pytest.mark.parametrize("name", NAMES)
def test_pickled_model_matches_theano(theano, name):
    assert_matches_theano(theano, pickle.load(open_member(f"{name}.protocol4")), name)


@pytest.mark.parametrize("name", ["variables", "classifier", "noisy"])
def test_protocol_0_model_can_be_pickled_again(theano, name):
    model = pickle.loads(pickle.dumps(pickle.load(open_member(f"{name}.protocol0"))))
    assert_matches_theano(theano, model, name)


@pytest.mark.parametrize("name", ["variables", "classifier", "noisy"])
def test_archived_model_can_be_archived_again(theano, name):
    file = io.BytesIO()
    theano.misc.pkl_utils.dump(theano.misc.pkl_utils.load(open_member(f"{name}.pkl_utils")), file)
    assert_matches_theano(theano, theano.misc.pkl_utils.load(file), name)


@pytest.mark.parametrize("name", ["python2-protocol0", "python2-protocol2", "python3-protocol5"])
def test_streams_from_python_2_and_3_continue(theano, name):
    directory = DATA / "theano-pickles"
    model = pickle.loads((directory / f"{name}.pkl").read_bytes(), encoding="latin1")
    np.testing.assert_array_equal(model["weights"].get_value(), np.eye(3))
    _, next_state, *_ = model["rng"].state_updates[0]
    with np.load(directory / "next-draws.npz") as expected:
        np.testing.assert_array_equal(next_state.owner.outputs[1].eval(), expected["arr_0"])


def test_archive_member_names_match_theano(theano):
    file = io.BytesIO()
    theano.misc.pkl_utils.dump(models.variables(theano), file)
    with (
        zipfile.ZipFile(file) as actual,
        zipfile.ZipFile(open_member("variables.pkl_utils")) as recorded,
    ):
        assert actual.namelist() == recorded.namelist()


def test_failed_dump_leaves_file_unchanged(theano, tmp_path):
    path = tmp_path / "model.zip"
    path.write_text("earlier")
    with pytest.raises(TypeError, match="pickle"):
        theano.misc.pkl_utils.dump([np.ones(2), (n for n in ())], path)
    assert path.read_text() == "earlier"


def test_loaded_variables_have_pytensor_classes(theano):
    import pytensor.tensor as pt

    model = pickle.load(open_member("classifier.protocol4"))
    assert type(model["shared"][0]) is pt.sharedvar.TensorSharedVariable
    assert type(model["outputs"][0]) is pt.TensorVariable
    assert model["shared"][0].type == pt.fmatrix


def test_untranslatable_op_raises_with_its_name(theano):
    x = theano.tensor.vector()
    op = pickle.loads(b"\x80\x02ctheano.tensor.blas\nGer\n)\x81.")
    (y,) = theano.Apply(op, [x], [x.type()]).outputs
    with pytest.raises(NotImplementedError, match=r"holds Theano's Ger.*build the graph again"):
        theano.function([x], y)


def test_proxy_class_acts_as_the_exported_class(theano):
    from theano.printing import Print

    class Quiet(Print):
        def __init__(self):
            super().__init__(global_fn=lambda op, value: None)

    assert isinstance(Quiet(), Print)
    assert Quiet()(theano.shared(3)).eval() == 3
    assert theano.tensor.signal.pool.Pool.out_shape((1, 1, 4, 4), (2, 2), True) == [1, 1, 2, 2]
    with pytest.raises(NotImplementedError, match="only so that pickles can be loaded"):
        theano.tensor.blas.Gemm(inplace=False)
