"""What `theano.sandbox.cuda` has that differs from `theano.gpuarray`."""

from collections.abc import Callable, Sequence
from typing import Any

from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.cuda import dnn
from mrgstreams.compat.nnet.ops.shapes import BorderMode
from mrgstreams.compat.notices import warn_once
from mrgstreams.compat.random.mrg_streams import MRG_RandomStreams


def _omit_dilation[T](function: Callable[..., T], index: int) -> Callable[..., T]:
    """Return `function` without its positional parameter `index`, which is `dilation`."""

    def call_without_dilation(*arguments: Any, **options: Any) -> T:
        if len(arguments) > index:
            arguments = (*arguments[:index], None, *arguments[index:])
        return function(*arguments, **options)

    return call_without_dilation


def dnn_conv(
    img: TensorLike,
    kerns: TensorLike,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] | None = None,
    conv_mode: str = "conv",
    *hints: object,
    **named_hints: object,
) -> Variable:
    return dnn.dnn_conv(img, kerns, border_mode, subsample, None, conv_mode)


GpuDnnConvDesc = _omit_dilation(dnn.GpuDnnConvDesc, 2)
dnn_gradinput = _omit_dilation(dnn.dnn_gradinput, 5)
dnn_gradweight = _omit_dilation(dnn.dnn_gradweight, 5)


def CURAND_RandomStreams(seed: int) -> MRG_RandomStreams:
    """Return streams with cuRAND's `uniform` and `normal` methods, on MRG31k3p."""
    warn_once("CURAND_RandomStreams has the same distributions as in Theano, but other numbers")
    return MRG_RandomStreams.from_seed(seed)
