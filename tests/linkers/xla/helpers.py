"""Compiling a graph both for XLA and for the Python linker, which is the reference."""

import numpy as np
import pytensor
from pytensor.compile.mode import Mode

from mrgstreams.linkers.xla import XLALinker

# "auto", so that the same tests run on a GPU. Graph rewriting takes longer than XLA does.
UNOPTIMIZED = Mode(XLALinker("auto"), None)
REFERENCE = Mode("vm", None)


def compile_function(inputs, outputs, mode=UNOPTIMIZED, **options):
    return pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore", **options)


def get_host_ops(function):
    """Return the class names of the ops that have run on the host."""
    return {type(node.op).__name__ for node in function.vm.host_reasons}


def assert_matches_reference(inputs, outputs, *calls, mode=UNOPTIMIZED, host_ops=(), rtol=1e-10):
    """Compare `outputs`, by name, for each tuple of arguments; return the XLA function."""
    function = compile_function(inputs, list(outputs.values()), mode)
    reference = compile_function(inputs, list(outputs.values()), REFERENCE)
    for arguments in calls:
        results = zip(outputs, function(*arguments), reference(*arguments), strict=True)
        for name, actual, expected in results:
            assert type(actual) is np.ndarray and actual.flags.writeable, name
            tolerance = 1e-5 if actual.dtype == "float32" else rtol
            np.testing.assert_allclose(
                actual, expected, tolerance, tolerance / 100, err_msg=name, strict=True
            )
    assert get_host_ops(function) == set(host_ops), function.vm.describe()
    return function


def evaluate_expressions(source, namespace):
    """Map each expression in `source`, separated by semicolons or lines, to its value."""
    expressions = filter(None, map(str.strip, source.replace("\n", ";").split(";")))
    return {expression: eval(expression, dict(namespace)) for expression in expressions}
