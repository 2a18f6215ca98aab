"""The translations of the GPU ops that programs put in a graph themselves.

The others appear only in the optimized graph of a pickled function, which is discarded.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable

from mrgstreams.compat.cuda import dnn, transfers


def _translate_convolution(
    op_class: type[dnn.GpuDnnConv], op: Any, first: Variable, second: Variable, *inputs: Variable
) -> Variable:
    output, descriptor, *scales = inputs
    fields = descriptor.owner.op.fields
    geometry = {name: fields[name] for name in dnn.GpuDnnConvDesc._fields if name in fields}
    return op_class()(first, second, output, dnn.GpuDnnConvDesc(**geometry), *scales)


def _get_pooling_arguments(op: Any, inputs: tuple[Variable, ...]) -> tuple[str, tuple[Any, ...]]:
    """Return the mode, and the arrays followed by `ws`, `stride` and `pad`."""
    if isinstance(inputs[-1], pt.TensorVariable):
        return op.mode, inputs
    descriptor = inputs[-1].owner.op  # Theano 0.7
    return descriptor.mode, (*inputs[:-1], descriptor.ws, descriptor.stride, descriptor.pad)


def _translate_pooling(create_op: Callable[..., Any], op: Any, *inputs: Variable) -> Variable:
    mode, arguments = _get_pooling_arguments(op, inputs)
    return create_op(mode)(*arguments)


def _translate_correlation(op: Any, first: Variable, second: Variable, *shape: Variable) -> Any:
    names = op.fields.keys() & {"border_mode", "subsample", "filter_dilation", "num_groups", "pad"}
    return type(op)(**{name: op.fields[name] for name in names})(first, second, shape or None)


GPU_TRANSLATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ("GpuFromHost", "HostFromGpu", "GpuToGpu", "GpuContiguous"), lambda op, x: x.copy()
    ),
    "GpuAlloc": lambda op, *inputs: transfers.gpu_alloc(*inputs),
    "GpuAllocEmpty": lambda op, *shape: transfers.gpu_alloc_empty(
        *shape, dtype=getattr(op, "dtype", "float32")
    ),
    **{
        name: partial(_translate_convolution, getattr(dnn, name))
        for rank in ("", "3d")
        for name in (f"GpuDnnConv{rank}", f"GpuDnnConv{rank}GradI", f"GpuDnnConv{rank}GradW")
    },
    "GpuDnnPool": partial(_translate_pooling, dnn.GpuDnnPool),
    "GpuDnnPoolGrad": partial(_translate_pooling, dnn.GpuDnnPoolGrad),
    **dict.fromkeys(
        ("GpuDnnSoftmax", "GpuDnnSoftmaxGrad"), lambda op, *x: type(op)(op.algo, op.mode)(*x)
    ),
    **{
        f"GpuCorr{rank}MM{suffix}": _translate_correlation
        for rank in ("", "3d")
        for suffix in ("", "_gradInputs", "_gradWeights")
    },
}
