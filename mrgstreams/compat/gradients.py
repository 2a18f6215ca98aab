"""The functions of `theano.gradient` that PyTensor lacks or has changed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pytensor import gradient
from pytensor.graph.basic import Variable

from mrgstreams.compat.tensor.broadcasting import match_broadcast_pattern

type Variables = Variable | Sequence[Variable]


def grad(cost: Variable | None, wrt: Variables, *arguments: Any, **options: Any) -> Variables:
    """Return the gradients of `cost`, each with the broadcast pattern of its variable in `wrt`."""
    gradients = gradient.grad(cost, wrt, *arguments, **options)
    if isinstance(wrt, list | tuple):
        return type(gradients)(map(match_broadcast_pattern, wrt, gradients))
    return match_broadcast_pattern(wrt, gradients)


def Lop(
    f: Variables,
    wrt: Variables,
    eval_points: Variables,
    consider_constant: Sequence[Variable] | None = None,
    disconnected_inputs: str = "raise",
) -> Variables:
    return gradient.pullback(f, wrt, eval_points, consider_constant, disconnected_inputs)


def Rop(
    f: Variables, wrt: Variables, eval_points: Variables, *arguments: Any, **options: Any
) -> Variables:
    """Use each op's forward rule, as Theano did, or else transpose the gradient.

    PyTensor's forward rules raise `TypeError` where a shape depends on `wrt`, because they give
    the integer lengths floating-point tangents.
    """
    try:
        return gradient.pushforward(
            f, wrt, eval_points, *arguments, use_op_pushforward=True, **options
        )
    except (NotImplementedError, TypeError):
        return gradient.pushforward(f, wrt, eval_points, *arguments, **options)


def format_as(use_list: bool, use_tuple: bool, outputs: Any) -> Any:
    """Return `outputs` as a list, as a tuple, or if neither flag is set as its only element."""
    items = outputs if isinstance(outputs, list | tuple) else [outputs]
    if use_list or use_tuple:
        return list(items) if use_list else tuple(items)
    (item,) = items
    return item


def verify_grad(
    fun: Callable[..., Variable],
    pt: Sequence[np.ndarray],
    n_tests: int = 2,
    rng: np.random.RandomState | None = None,
    *arguments: Any,
    **options: Any,
) -> None:
    generator = np.random.default_rng((rng or np.random).randint(2**30))
    gradient.verify_grad(fun, pt, n_tests, generator, *arguments, **options)
