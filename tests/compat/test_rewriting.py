"""Graph optimizers written for Theano and Theano-PyMC."""

import copy

import pytest
from pytensor.compile import optdb


@pytest.fixture(autouse=True)
def restore_databases(monkeypatch):
    for database in (optdb, *(optdb[name] for name in ("canonicalize", "stabilize", "specialize"))):
        rewrites_by_tag = {tag: type(items)(items) for tag, items in database.__db__.items()}
        monkeypatch.setattr(database, "__db__", copy.copy(database.__db__))
        monkeypatch.setattr(database, "_names", set(database._names))
        database.__db__.update(rewrites_by_tag)


def evaluate_sine(theano, mode="FAST_RUN"):
    """Return `sin(0)`, which is 1 if an optimizer has replaced it by the cosine."""
    x = theano.tensor.dscalar()
    return theano.function([x], theano.tensor.sin(x), mode)(0)


@pytest.mark.parametrize("phase", ["canonicalize", "stabilize", "specialize"])
def test_registered_local_optimizer_runs_in_fast_run(theano, phase):
    client_lists = []

    @getattr(theano.tensor.opt, f"register_{phase}")
    @theano.gof.local_optimizer([theano.tensor.sin])
    def replace_sine(node):
        assert node in node.fgraph.apply_nodes
        client_lists.append(node.outputs[0].clients)
        return [theano.tensor.cos(*node.inputs)]

    assert (evaluate_sine(theano), evaluate_sine(theano, "FAST_COMPILE")) == (1, 0)
    assert client_lists == [[("output", 0)]]
    assert evaluate_sine(theano, theano.compile.get_mode("FAST_RUN").excluding("replace_sine")) == 0


def test_theano_pymc_optimizer_takes_graph_and_tags(theano):
    @theano.tensor.opt.register_canonicalize("fast_compile")
    @theano.graph.opt.local_optimizer(None)
    def constant_folding(fgraph, node):  # the name of one of PyTensor's rewrites
        return node.op == theano.tensor.sin and [theano.tensor.cos(*node.inputs)]

    assert evaluate_sine(theano, "FAST_COMPILE") == 1


def test_optimizer_tracks_theano_op_class(theano):
    @theano.tensor.opt.register_canonicalize
    @theano.gof.local_optimizer([theano.tensor.nnet.nnet.Softmax])
    def remove_softmax(node):
        return node.inputs

    x = theano.tensor.dmatrix()
    assert theano.function([x], theano.tensor.nnet.softmax(x) + 1, "FAST_RUN")([[3]]) == 4


@pytest.mark.parametrize("kind", ["local", "global"])
def test_optimizer_class_is_registered_at_position(theano, kind):
    class ReplaceSine(theano.gof.LocalOptimizer):
        def transform(self, node):
            return node.op == theano.tensor.sin and [theano.tensor.cos(*node.inputs)]

    class ReplaceSines(theano.gof.Optimizer):
        def add_requirements(self, fgraph):
            fgraph.attach_feature(theano.gof.toolbox.ReplaceValidate())

        def apply(self, fgraph):
            for node in fgraph.toposort():
                fgraph.replace_validate(node.outputs[0], theano.tensor.cos(*node.inputs))

    rewriter = theano.gof.TopoOptimizer(ReplaceSine()) if kind == "local" else ReplaceSines()
    theano.compile.optdb.register("replace_sine", rewriter, 0.5, "fast_run")
    assert evaluate_sine(theano) == 1


def test_clients_are_absent_outside_optimizer(theano):
    assert not hasattr(theano.tensor.dscalar(), "clients")
