"""Evaluates an expression for comparison. The real Theano runs this file too, on Python 3.8."""

import collections
import functools
import importlib
import math
import operator

import numpy as np

# Ties, zeros and halves are where libraries disagree.
X = [[0.5, -1.5, 0.0], [2.5, 0.5, 2.5]]
Y = [[0.5, 2.0, -0.75], [1.25, -3.0, 2.5]]
INPUTS = {
    "x": ("floatX", X),
    "y": ("floatX", Y),
    "f": ("float32", Y),
    "d": ("float64", X),
    "p": ("floatX", [[0.25, 0.5, 0.125], [0.75, 0.375, 0.875]]),
    "s": ("floatX", 1.5),
    "v": ("floatX", [0.5, -2.0, 1.25]),
    "row": ("floatX", [[1.0, -0.5, 2.0]], (True, False)),
    "col": ("floatX", [[1.5], [-2.0]], (False, True)),
    "thin": ("floatX", [[1.0, -0.5, 2.0]]),  # one row, though its type does not say so
    "t": ("floatX", np.arange(12).reshape(2, 3, 2) * 5 % 12 / 4 - 1),
    "sq": ("floatX", [[4.0, 1.0, 0.5], [1.0, 3.0, -1.0], [0.5, -1.0, 5.0]]),
    "i": ("int32", [[3, -7, 1], [2, 5, -4]]),
    "i8": ("int8", [[2, 3, 1], [5, 2, 3]]),
    "u8": ("uint8", [[200, 3, 1], [5, 100, 3]]),
    "b": ("bool", [[True, False, True], [False, False, True]]),
    "k": ("int64", [2, 0, 2]),
    "n": ("int64", 2),
    "z": ("complex128", [1 + 2j, -0.5j]),
}
MODULES = {
    "T": "tensor",
    "E": "tensor.extra_ops",
    "L": "tensor.nlinalg",
    "SL": "tensor.slinalg",
    "fft": "tensor.fft",
    "G": "gradient",
    "ifelse": "ifelse",
    "sparse": "sparse",
}


def observe_expression(theano, expression):
    """Return the type, value and gradients of each result, or the class of the error.

    `theano` may also be PyTensor, for an expression that has been ported.
    """
    code = compile(expression, "<case>", "eval")
    names = {theano.__name__: theano, "np": np, "math": math, "operator": operator}
    names.update(pt=theano.tensor, OrderedDict=collections.OrderedDict)
    if theano.__name__ == "theano":
        names.update({k: importlib.import_module(f"theano.{v}") for k, v in MODULES.items()})
        names.update(_create_stream_names(theano))
    values = {}
    for name in sorted(_collect_names(code) & set(INPUTS)):
        names[name], value = _create_input(theano, name, *INPUTS[name])
        values[names[name]] = value

    def evaluate(outputs):
        function = theano.function(list(values), outputs, on_unused_input="ignore")
        with np.errstate(all="ignore"):
            return function(*values.values())

    try:
        result = eval(code, names)
        results = list(result) if isinstance(result, (list, tuple)) else [result]
        if not all(hasattr(result, "owner") for result in results):
            return {"python": _to_json(result)}
        arrays = evaluate(results)
    except Exception as error:
        return {
            "error": [cls.__name__ for cls in type(error).__mro__],
            "message": str(error)[:300],
        }
    observation = {"outputs": list(map(_describe_output, results, arrays))}

    wrt = [variable for variable in values if variable.dtype.startswith("float")]
    terms = [
        (result * np.cos(np.arange(array.size) + index).reshape(array.shape).astype("f4")).sum()
        for index, (result, array) in enumerate(zip(results, arrays))  # noqa: B905
        if result.dtype.startswith("float")
    ]
    if wrt and terms:
        try:
            cost = functools.reduce(operator.add, terms)
            gradients = theano.grad(cost, wrt, disconnected_inputs="ignore")
            observation["gradients"] = list(map(_describe_output, gradients, evaluate(gradients)))
        except Exception as error:
            observation["no gradient"] = f"{type(error).__name__}: {error}"[:300]
    return observation


def _create_stream_names(theano):
    mrg = importlib.import_module("theano.sandbox.rng_mrg").MRG_RandomStreams

    class Mirrored(mrg):
        def uniform(self, *arguments, **options):
            return 1 - super().uniform(*arguments, **options)

    def call_twice(outputs, **options):
        function = theano.function([], outputs, **options)
        return [function(), function()]

    streams = theano.tensor.shared_randomstreams.RandomStreams
    return {"R": streams, "M": mrg, "Mirrored": Mirrored, "twice": call_twice}


def _collect_names(code):
    inner = [_collect_names(part) for part in code.co_consts if hasattr(part, "co_names")]
    return set(code.co_names).union(*inner)


def _create_input(theano, name, dtype, value, broadcastable=None):
    value = np.array(value, theano.config.floatX if dtype == "floatX" else dtype)
    tensor_type = theano.tensor.TensorType(str(value.dtype), broadcastable or [False] * value.ndim)
    return tensor_type(name), value


def _describe_output(variable, array):
    array = np.asarray(array)
    return {
        "dtype": [variable.dtype, str(array.dtype)],
        "broadcastable": list(map(bool, variable.broadcastable)),
        "shape": list(array.shape),
        "value": _to_json(array.ravel()),
    }


def _to_json(value):
    """Convert `value` to what a round trip through JSON would return."""
    if isinstance(value, (np.ndarray, np.generic)):
        return _to_json(value.tolist())
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, dict):
        return {str(key): _to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_to_json(item) for item in value]
    return value if isinstance(value, (bool, int, float, type(None))) else str(value)
