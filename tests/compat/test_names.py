import importlib

import pytensor.tensor as pt
import pytest

from mrgstreams.compat.names import ALL_NAMES, MODULES


@pytest.mark.parametrize("name", MODULES)
def test_module_exports_its_table_entries(theano, name):
    entries = " ".join(MODULES[name].values()).split()
    expected = {entry.partition("=")[0] for entry in entries} - {ALL_NAMES}
    assert expected <= set(vars(importlib.import_module(name)))


def test_variables_have_pytensor_classes(theano):
    x = theano.tensor.TensorType("float32", (False,))("x")
    assert type(x) is pt.TensorVariable
    assert type(x.type) is pt.TensorType
    assert theano.function([x], pt.cumsum(x * 2))([1, 2]).tolist() == [2, 6]


def test_submodule_does_not_shadow_function(theano):
    importlib.import_module("theano.tensor.var")
    importlib.import_module("theano.tensor.sort")
    assert theano.tensor.var(theano.tensor.sort([3.0, 1.0])).eval() == 1


def test_star_import_includes_submodules(theano):
    names = {}
    exec("from theano import *; from theano.tensor import *", names)
    assert {"function", "tensor", "nnet", "dmatrix"} <= set(names)


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("theano.tensor.einsum", AttributeError, "theano.tensor.einsum is not among"),
        ("from theano.tensor import einsum", ImportError, "theano.tensor.einsum is not among"),
        ("import theano.d3viz", ModuleNotFoundError, "theano.d3viz is not among"),
    ],
)
def test_missing_name_raises_standard_error(theano, statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {"theano": theano})


def test_bundled_six_imports(theano):
    from theano.compat import six
    from theano.compat.six.moves import xrange

    assert (list(xrange(2)), six.string_types) == ([0, 1], (str,))


def test_theano_pymc_modules_import(theano):
    from theano.graph.basic import Apply, graph_inputs
    from theano.scan import until

    x = theano.tensor.dscalar()
    assert isinstance((-x).owner, Apply)
    assert list(graph_inputs([-x])) == [x]
    powers, _ = theano.scan(lambda h: (2 * h, until(h > 3)), outputs_info=x, n_steps=9)
    assert powers.eval({x: 1}).tolist() == [2, 4, 8]
