"""Attributes and internal modules that libraries use, beyond the documented interface."""

import numpy as np
import pytest
from filelock import FileLock, Timeout


def test_default_update_is_absent_until_set(theano):
    weights, count = theano.shared(1.0), theano.shared(0)
    count.default_update = count + 1
    noise = theano.sandbox.rng_mrg.MRG_RandomStreams(1).uniform((2,))
    leaves = theano.gof.graph.inputs([weights * count * noise])
    shared = [leaf for leaf in leaves if isinstance(leaf, theano.compile.SharedVariable)]
    assert [leaf for leaf in shared if not hasattr(leaf, "default_update")] == [weights]
    del count.default_update
    assert not hasattr(count, "default_update")
    assert theano.function([], weights + count)() == 1


def test_monitor_mode_calls_hooks(theano):
    values = []
    mode = theano.compile.MonitorMode(
        pre_func=lambda i, node, fn: values.append(fn.inputs[0][0].tolist()),
        post_func=lambda i, node, fn: values.append(fn.outputs[0][0].tolist()),
        optimizer="fast_compile",
    )
    x = theano.tensor.dvector()
    theano.function([x], abs(x), mode=mode.excluding("inplace"))([-2])
    assert values == [[-2], [2]]


def test_fn_runs_on_input_storage(theano):
    x = theano.tensor.dvector()
    negate = theano.function([x], -x)
    negate.input_storage[0].storage[0] = np.ones(1)
    negate.fn()
    assert negate.output_storage[0].storage[0] == [-1]


def test_imported_modules_are_reexported(theano):
    assert theano.theano is theano.tensor.theano is theano
    assert theano.tensor.np is np


def test_flag_is_set_through_config_var_list(theano):
    flags = {flag.fullname: flag for flag in theano.configparser._config_var_list}
    with theano.change_flags(compute_test_value="warn"):
        assert flags["compute_test_value"].__get__(True, None) == "warn"
        flags["compute_test_value"].__set__(None, "raise")
        assert theano.config.compute_test_value == "raise"


def test_scan_step_keeps_tags_after_clone(theano):
    def step(element):
        doubled = (2 * element).copy()
        doubled.tag.roles = ["output"]
        return doubled + 1

    x, y = theano.tensor.dvectors(2)
    op = theano.clone(theano.scan(step, x)[0], {x: y}).owner.op
    variables = theano.gof.graph.variables(op.inputs, op.outputs)
    assert [v.tag.roles for v in variables if hasattr(v.tag, "roles")] == [["output"]]


def test_compile_lock_is_reentrant_and_exclusive(theano, tmp_path):
    compilelock, competitor = theano.gof.compilelock, FileLock(tmp_path / "data.lock", timeout=0)
    for _ in range(2):
        compilelock.get_lock(str(tmp_path / "data"))
    compilelock.release_lock()
    with pytest.raises(Timeout):
        competitor.acquire()
    compilelock.release_lock()
    with competitor:
        assert competitor.is_locked


def test_var_descriptor_depends_only_on_structure(theano):
    first, second = (theano.tensor.dvector("x") + 1 for _ in range(2))
    describe = theano.printing.var_descriptor
    assert describe(first) == describe(second) != describe(second + 1)


# One rule decides whether code is legacy: it applies to `exec`, as here, and to modules.
@pytest.mark.parametrize(
    ("imports", "is_legacy"),
    [
        ("", True),
        ("import theano.tensor as T", True),
        ("import pytensor, theano", True),
        ("import pytensor.tensor as pt", False),
        ("__name__ = 'pymc.math'", False),
    ],
)
def test_only_legacy_code_sees_theano_semantics(theano, imports, is_legacy):
    names = {"column": theano.tensor.dcol(), "weight": theano.shared(np.ones(2))}
    exec(
        f"{imports}\nresults = column[:, None].ndim == 2, weight.T is not weight, "
        "not hasattr(weight, 'default_update'), hasattr(column.type, 'value_zeros')",
        names,
    )
    assert names["results"] == (is_legacy,) * 4


def test_library_declares_its_own_flags(theano):
    from theano.configparser import AddConfigVar, BoolParam, EnumStr, IntParam

    setattr(theano.config, "library.threads", "4")  # as THEANO_FLAGS does
    AddConfigVar("library.threads", "thread count", IntParam(1))
    AddConfigVar("library.verbose", "whether to log", BoolParam(lambda: "False"))
    assert (theano.config.library.threads, theano.config.library.verbose) == (4, False)
    with pytest.raises(ValueError, match=r"'4' is not a valid value for the flag library\.threads"):
        AddConfigVar("library.threads", "thread count", EnumStr("one", "many"))


def test_convolution_op_has_grad_method(theano):
    """Pylearn2 builds its transposed convolution by this call."""
    images, filters = theano.shared(np.ones((1, 1, 3, 3))), theano.shared(np.ones((1, 1, 2, 2)))
    output = theano.tensor.nnet.conv2d(images, filters)
    gradient, _ = output.owner.op.grad((images, filters), (output.ones_like(),))
    assert gradient.eval()[0, 0].tolist() == [[1, 2, 1], [2, 4, 2], [1, 2, 1]]
