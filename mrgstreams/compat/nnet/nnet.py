"""Activations, softmax and cross-entropies."""

import functools
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import TensorLike, sigmoid, softplus, special

from mrgstreams.compat.classes import define_op_class
from mrgstreams.compat.nnet.blocksparse import sparse_block_dot
from mrgstreams.compat.nnet.ops import stability  # noqa: F401  (registers a rewrite)
from mrgstreams.compat.nnet.sigm import cast_to_float

__all__ = [
    "CrossentropyCategorical1Hot",
    "CrossentropyCategorical1HotGrad",
    "CrossentropySoftmax1HotWithBiasDx",
    "CrossentropySoftmaxArgmax1HotWithBias",
    "LogSoftmax",
    "Prepend_scalar_constant_to_each_row",
    "Prepend_scalar_to_each_row",
    "Softmax",
    "SoftmaxGrad",
    "SoftmaxWithBias",
    "binary_crossentropy",
    "categorical_crossentropy",
    "confusion_matrix",
    "crossentropy_categorical_1hot",
    "crossentropy_categorical_1hot_grad",
    "crossentropy_softmax_1hot",
    "crossentropy_softmax_1hot_with_bias",
    "crossentropy_softmax_1hot_with_bias_dx",
    "crossentropy_softmax_argmax_1hot_with_bias",
    "crossentropy_softmax_max_and_argmax_1hot",
    "crossentropy_softmax_max_and_argmax_1hot_with_bias",
    "elu",
    "h_softmax",
    "logsoftmax",
    "logsoftmax_op",
    "prepend_0_to_each_row",
    "prepend_1_to_each_row",
    "prepend_scalar_to_each_row",
    "relu",
    "selu",
    "sigmoid",
    "sigmoid_binary_crossentropy",
    "softmax",
    "softmax_grad",
    "softmax_graph",
    "softmax_op",
    "softmax_with_bias",
    "softplus",
    "softsign",
]

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805  # Klambauer et al. 2017


def relu(x: TensorLike, alpha: Any = 0) -> Variable:
    """Return the (leaky) rectifier, whose derivative at 0 is `(1 + alpha) / 2`."""
    half = np.float32(0.5)
    if not isinstance(alpha, Variable) and np.all(alpha == 0):
        return half * (x + abs(x))  # an array gives an array
    alpha = pt.as_tensor_variable(alpha)
    return half * (1 + alpha) * x + half * (1 - alpha) * abs(x)


def elu(x: TensorLike, alpha: Any = 1) -> Variable:
    x = pt.as_tensor_variable(x)
    return pt.switch(x > 0, x, pt.as_tensor_variable(alpha) * pt.expm1(x))


def selu(x: TensorLike) -> Variable:
    return pt.constant(_SELU_SCALE) * elu(x, _SELU_ALPHA)


def softsign(x: TensorLike) -> Variable:
    x = cast_to_float(x)
    return x / (1 + abs(x))


def softmax(c: TensorLike) -> Variable:
    """Return the softmax of each row of `c`. A vector is one row, and gives a matrix."""
    return special.softmax(_canonicalize_logits(c), axis=-1)


def logsoftmax(c: TensorLike) -> Variable:
    return special.log_softmax(_canonicalize_logits(c), axis=-1)


def _canonicalize_logits(c: TensorLike) -> Variable:
    c = cast_to_float(c)
    return pt.shape_padleft(c) if c.ndim == 1 else c


def softmax_graph(c: TensorLike) -> Variable:
    return special.softmax(c, axis=-1)


def softmax_with_bias(x: TensorLike, b: TensorLike) -> Variable:
    return softmax(pt.add(x, b))


def softmax_grad(dy: TensorLike, sm: TensorLike) -> Variable:
    weighted = _canonicalize_logits(dy) * _canonicalize_logits(sm)
    return weighted - weighted.sum(axis=-1, keepdims=True) * sm


def binary_crossentropy(output: TensorLike, target: TensorLike) -> Variable:
    one = np.float32(1)
    return -(target * pt.log(output) + pt.sub(one, target) * pt.log(one - output))


def sigmoid_binary_crossentropy(output: TensorLike, target: TensorLike) -> Variable:
    """`output` is the logit."""
    return target * softplus(-output) + pt.sub(1, target) * softplus(output)


def categorical_crossentropy(coding_dist: TensorLike, true_dist: TensorLike) -> Variable:
    """`true_dist` holds a distribution, or the index of a class, for each row."""
    coding_dist, true_dist = map(pt.as_tensor_variable, (coding_dist, true_dist))
    if true_dist.ndim == coding_dist.ndim:
        return -pt.sum(true_dist * pt.log(coding_dist), axis=-1)
    return crossentropy_categorical_1hot(coding_dist, true_dist)


def crossentropy_categorical_1hot(coding_dist: TensorLike, true_one_of_n: TensorLike) -> Variable:
    p, labels = map(pt.as_tensor_variable, (coding_dist, true_one_of_n))
    if p.ndim != 2 or labels.ndim != 1 or "int" not in labels.dtype:
        raise TypeError(
            "the targets must have as many axes as the predictions, or be a vector of integers "
            f"for a matrix; they are {labels.type} and {p.type}"
        )
    return -pt.log(_select_labels(p, labels))


def _select_labels(rows: Variable, labels: Variable) -> Variable:
    """Return `rows[i, labels[i]]`. Plain indexing would accept one label, or negative ones."""
    check = CheckAndRaise(ValueError, "each row needs one label, of at least 0")
    labels = check(labels, pt.eq(rows.shape[0], labels.shape[0]), pt.all(labels >= 0))
    return rows[pt.arange(labels.shape[0]), labels]


def crossentropy_categorical_1hot_grad(
    g_y: TensorLike, coding_dist: TensorLike, true_one_of_n: TensorLike
) -> Variable:
    zeros = _select_labels(coding_dist.zeros_like(), true_one_of_n)
    return pt.set_subtensor(zeros, -g_y / _select_labels(coding_dist, true_one_of_n))


def crossentropy_softmax_argmax_1hot_with_bias(
    x: TensorLike, b: TensorLike, y_idx: TensorLike
) -> list[Variable]:
    """Return each row's loss, the softmax, and the most probable class."""
    scores, labels = pt.add(x, b), pt.as_tensor_variable(y_idx)
    predictions = scores.argmax(axis=1).astype(labels.dtype)
    return [-_select_labels(logsoftmax(scores), labels), softmax(scores), predictions]


def crossentropy_softmax_1hot_with_bias(
    x: TensorLike, b: TensorLike, y_idx: TensorLike
) -> list[Variable]:
    return crossentropy_softmax_argmax_1hot_with_bias(x, b, y_idx)[:2]


def crossentropy_softmax_1hot(x: TensorLike, y_idx: TensorLike) -> list[Variable]:
    return crossentropy_softmax_1hot_with_bias(x, np.int8(0), y_idx)


def crossentropy_softmax_max_and_argmax_1hot_with_bias(
    x: TensorLike, b: TensorLike, y_idx: TensorLike
) -> tuple[Variable, ...]:
    loss, p = crossentropy_softmax_1hot_with_bias(x, b, y_idx)
    return loss, p, p.max(axis=-1), p.argmax(axis=-1)


def crossentropy_softmax_max_and_argmax_1hot(
    x: TensorLike, y_idx: TensorLike
) -> tuple[Variable, ...]:
    return crossentropy_softmax_max_and_argmax_1hot_with_bias(x, np.int8(0), y_idx)


def crossentropy_softmax_1hot_with_bias_dx(
    dy: TensorLike, sm: TensorLike, y_idx: TensorLike
) -> Variable:
    return pt.shape_padright(dy) * pt.inc_subtensor(_select_labels(sm, y_idx), -1)


def h_softmax(
    x: TensorLike,
    batch_size: Any,
    n_outputs: Any,
    n_classes: Any,
    n_outputs_per_class: Any,
    W1: TensorLike,
    b1: TensorLike,
    W2: TensorLike,
    b2: TensorLike,
    target: Any = None,
) -> Variable:
    """Return the two-level hierarchical softmax of every output, or of each `target`."""
    class_probabilities = softmax(pt.dot(x, W1) + b1)
    if target is None:
        conditional_probabilities = softmax(pt.tensordot(x, W2, (1, 1)) + b2)
        return (class_probabilities[:, :, None] * conditional_probabilities).flatten(2)[
            :, :n_outputs
        ]
    classes, offsets = (
        part.flatten() for part in (target // n_outputs_per_class, target % n_outputs_per_class)
    )
    first = pt.zeros((batch_size, 1), "int32")
    scores = sparse_block_dot(pt.shape_padleft(W2), x[:, None], first, b2, classes[:, None])
    return _select_labels(class_probabilities, classes) * _select_labels(
        softmax(scores[:, 0]), offsets
    )


def confusion_matrix(actual: Any, pred: Any) -> list[Variable]:
    """Return the counts, with a row for each actual label, and the labels in order."""
    if actual.ndim != 1 or pred.ndim != 1:
        raise ValueError(
            f"actual and pred must be vectors, not of {actual.ndim} and {pred.ndim} axes"
        )
    labels = pt.unique(pt.concatenate([actual, pred]))
    rows, columns = (pt.eq(side[:, None], labels).astype("int64") for side in (actual, pred))
    return [rows.T @ columns, labels]


def prepend_scalar_to_each_row(val: Any, mat: Any) -> Variable:
    column = pt.alloc(pt.cast(val, mat.dtype), mat.shape[0], 1)
    return pt.concatenate([column, mat], axis=1)


def Prepend_scalar_constant_to_each_row(val: Any = 0) -> Any:
    return functools.partial(prepend_scalar_to_each_row, val)


prepend_0_to_each_row = Prepend_scalar_constant_to_each_row(0)
prepend_1_to_each_row = Prepend_scalar_constant_to_each_row(1)
softmax_op, logsoftmax_op = softmax, logsoftmax


def _create_op_factory(function: Any) -> Any:
    """Programs make these ops with no arguments, and then call them."""
    return lambda: function


@define_op_class(special.Softmax)
def Softmax() -> Any:
    return softmax


@define_op_class(special.LogSoftmax)
def LogSoftmax() -> Any:
    return logsoftmax


SoftmaxWithBias, SoftmaxGrad = (
    _create_op_factory(softmax_with_bias),
    _create_op_factory(softmax_grad),
)
CrossentropyCategorical1Hot = _create_op_factory(crossentropy_categorical_1hot)
CrossentropyCategorical1HotGrad = _create_op_factory(crossentropy_categorical_1hot_grad)
CrossentropySoftmax1HotWithBiasDx = _create_op_factory(crossentropy_softmax_1hot_with_bias_dx)
CrossentropySoftmaxArgmax1HotWithBias = _create_op_factory(
    crossentropy_softmax_argmax_1hot_with_bias
)
Prepend_scalar_to_each_row = _create_op_factory(prepend_scalar_to_each_row)
