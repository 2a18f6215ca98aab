"""Builds the outputs of each pickled op with the functions that `theano` exports."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor import gradient
from pytensor.conditional import ifelse
from pytensor.graph.basic import Constant, Variable
from pytensor.scalar import ScalarType
from pytensor.scan.op import Scan, ScanInfo

from mrgstreams.compat.exports import resolve_exports
from mrgstreams.compat.nnet import bn
from mrgstreams.compat.nnet.ops import pooling
from mrgstreams.compat.pickles.gpu_translations import GPU_TRANSLATIONS
from mrgstreams.compat.pickles.proxies import OpProxy, translate_graph
from mrgstreams.compat.random.mrg_streams import compute_choice, compute_multinomial
from mrgstreams.compat.random.random_state import RandomFunction
from mrgstreams.compat.tensor import arithmetic, broadcasting, subtensor
from mrgstreams.rng_mrg import mrg_uniform


def translate_op(op: OpProxy, inputs: Sequence[Any]) -> Any:
    name = type(op).__name__
    inputs = list(map(_convert_scalar_to_tensor, inputs))
    if name in TRANSLATIONS:
        return TRANSLATIONS[name](op, *inputs)
    if name in CONSTRUCTOR_FIELDS:
        fields = op.fields or {}
        return type(op)(**{key: fields[key] for key in CONSTRUCTOR_FIELDS[name] if key in fields})(
            *inputs
        )
    raise NotImplementedError(
        f"this pickled graph holds Theano's {name}, which mrgstreams cannot run; its shared "
        "variables are intact, so build the graph again from them"
    )


def _convert_scalar_to_tensor(x: Any) -> Any:
    if not isinstance(getattr(x, "type", None), ScalarType):
        return x
    return pt.constant(x.data) if isinstance(x, Constant) else pt.tensor_from_scalar(x)


@cache
def _collect_elementwise_functions() -> dict[str, Any]:
    """Return the elementwise functions, keyed by the lower-case class name of their scalar op."""
    modules = "theano.tensor", "theano.tensor.nnet", "theano.tensor.xlogx"
    exports = {name: value for module in modules for name, value in resolve_exports(module)}
    return {name.replace("_", ""): value for name, value in exports.items()} | {
        "identity": pt.tensor_copy
    }


def _translate_elemwise(op: Any, *inputs: Any) -> Variable:
    name = type(op.scalar_op).__name__
    if name == "Cast":
        return pt.cast(*inputs, op.scalar_op.o_type.dtype)
    function = _collect_elementwise_functions().get(name.replace("Scalar", "").lower())
    if function is None:
        raise NotImplementedError(f"this pickled graph holds a {name}, which mrgstreams cannot run")
    return function(*inputs)


def _build_basic_index(op: Any, values: Sequence[Variable]) -> tuple[Any, ...]:
    """Return the index of a `Subtensor`, whose `idx_list` has a type for each of `values`."""
    remaining = iter(values)

    def fill_entry(entry: Any) -> Any:
        if isinstance(entry, slice):
            return slice(fill_entry(entry.start), fill_entry(entry.stop), fill_entry(entry.step))
        return next(remaining) if isinstance(entry, ScalarType) else entry

    return tuple(map(fill_entry, op.idx_list))


def _build_advanced_index(values: Sequence[Variable]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, pt.TensorVariable):
            yield value
        elif isinstance(value, Constant):
            yield value.data
        else:
            yield slice(*_build_advanced_index(value.owner.inputs))


def _translate_subtensor(op: Any, x: Variable, *index: Variable) -> Variable:
    is_basic = "idx_list" in (op.fields or ())
    return x[_build_basic_index(op, index) if is_basic else tuple(_build_advanced_index(index))]


def _translate_inc_subtensor(op: Any, x: Variable, y: Variable, *index: Variable) -> Variable:
    write = subtensor.set_subtensor if op.set_instead_of_inc else subtensor.inc_subtensor
    return write(_translate_subtensor(op, x, *index), y)


def _translate_scan(op: Any, *outer: Variable) -> list[Variable]:
    inputs = [value.type() for value in op.inputs]
    outputs = translate_graph(op.outputs, dict(zip(op.inputs, inputs, strict=True)))
    taps = tuple(map(tuple, op.tap_array))
    recurrent = op.n_mit_mot + op.n_mit_sot
    info = ScanInfo(
        n_seqs=op.n_seqs,
        mit_mot_in_slices=taps[: op.n_mit_mot],
        mit_mot_out_slices=tuple(map(tuple, op.mit_mot_out_slices)),
        mit_sot_in_slices=taps[op.n_mit_mot : recurrent],
        sit_sot_in_slices=taps[recurrent:],
        n_nit_sot=op.n_nit_sot,
        n_untraced_sit_sot=op.n_shared_outs,
        n_non_seqs=len(inputs) - op.n_seqs - sum(map(len, taps)) - op.n_shared_outs,
        as_while=op.as_while,
    )
    scan = Scan(inputs, outputs, info, truncate_gradient=op.truncate_gradient, name=op.name)
    return scan(*outer, return_list=True)


def _translate_max_and_argmax(op: Any, x: Variable, axis: Constant | None = None) -> Any:
    """Before Theano 0.9, `axis` was an input and not a field."""
    return pt.max_and_argmax(x, op.axis if axis is None else np.asarray(axis.data).tolist())


def _translate_uniform(op: Any, state: Variable, size: Variable) -> Any:
    return mrg_uniform.new(state, op.output_type.ndim, op.output_type.dtype, size)


def _translate_pooling(op: Any, *inputs: Variable) -> Variable:
    """Before Theano 0.9, the window, stride and padding were fields and not inputs."""
    name = type(op).__name__
    mode = "max" if name == "MaxPoolGrad" else getattr(op, "mode", "max")
    if name == "AveragePoolGrad":
        inputs = (*inputs[:2], *inputs[1:])  # PoolGrad also takes the pooled images
    if "ds" in op.fields:
        inputs = (*inputs, op.ds, op.st, op.padding)
    op_class = {"Pool": pooling.Pool, "DownsampleFactorMax": pooling.Pool}.get(name)
    if name.endswith("GradGrad"):
        op_class = pooling.DownsampleFactorMaxGradGrad
    return (op_class or pooling.PoolGrad)(op.ignore_border, mode, getattr(op, "ndim", 2))(*inputs)


def _translate_random_function(op: Any, *inputs: Variable) -> list[Variable]:
    method = op.fn if isinstance(op.fn, str) else op.fn.__name__.removesuffix("_helper")
    return RandomFunction(method, op.outtype)(*inputs)


def _translate_batch_norm(op: Any, x: Any, scale: Any, bias: Any, *more: Any) -> Any:
    return bn.batch_normalization_train(x, scale, bias, op.axes, *more)


def _translate_batch_norm_inference(op: Any, *inputs: Any) -> Any:
    x, scale, bias, mean, variance, epsilon = inputs
    return bn.batch_normalization_test(x, scale, bias, mean, variance, op.axes, epsilon)


def _translate_batch_norm_grad(op: Any, x: Any, dy: Any, scale: Any, *statistics: Any) -> Any:
    wrt = x.copy(), scale.copy(), pt.zeros_like(scale)
    y = bn.batch_normalization_train(*wrt, op.axes, statistics[-1])[0]
    return gradient.grad(None, list(wrt), known_grads={y: dy})


def _translate_identity(op: Any, x: Variable) -> Variable:
    return x.copy()


def _ignore_op(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda op, *inputs: function(*inputs)


def _get_constant(x: Variable) -> int:
    return int(pt.get_underlying_scalar_constant_value(x))


_POOLING_OPS = """Pool MaxPoolGrad AveragePoolGrad DownsampleFactorMax DownsampleFactorMaxGrad
    DownsampleFactorMaxGradGrad"""
TRANSLATIONS: dict[str, Callable[..., Any]] = {
    "Elemwise": _translate_elemwise,
    "DimShuffle": lambda op, x: x.dimshuffle(op.new_order).copy(),
    "Rebroadcast": lambda op, x: broadcasting.Rebroadcast(*op.axis.items())(x).copy(),
    "ScalarFromTensor": _ignore_op(pt.scalar_from_tensor),
    **dict.fromkeys(
        ("TensorFromScalar", "ViewOp", "DeepCopyOp", "CpuContiguous"), _translate_identity
    ),
    # Shapes and contents
    "Shape": _ignore_op(pt.shape),
    "Shape_i": lambda op, x: x.shape[op.i],
    "SpecifyShape": lambda op, x, shape: pt.specify_shape(x, [shape[i] for i in range(x.ndim)]),
    "Reshape": lambda op, x, shape: x.reshape(shape, ndim=op.ndim),
    "Flatten": lambda op, x: x.flatten(op.outdim),
    "MakeVector": lambda op, *items: pt.basic.MakeVector(op.dtype)(*items),
    "Join": lambda op, axis, *parts: pt.join(_get_constant(axis), *parts),
    "Split": lambda op, x, axis, sizes: pt.split(
        x, sizes, n_splits=op.len_splits, axis=_get_constant(axis)
    ),
    "Alloc": _ignore_op(subtensor.alloc),
    "AllocEmpty": lambda op, *shape: pt.empty(shape, op.dtype),
    "ARange": lambda op, *bounds: pt.arange(*bounds, op.dtype),
    "Eye": lambda op, *sizes: pt.eye(*sizes, op.dtype),
    "Tri": lambda op, *sizes: pt.tri(*sizes, op.dtype),
    "ExtractDiag": lambda op, x: pt.diagonal(x, op.offset, op.axis1, op.axis2),
    "AllocDiag": lambda op, x: pt.diag(x, getattr(op, "offset", 0)),
    "RepeatOp": lambda op, x, repeats: pt.repeat(x, repeats, op.axis),
    "Nonzero": lambda op, x: pt.nonzero(x, return_matrix=True),
    "PermuteRowElements": lambda op, x, y, inverse: pt.permute_row_elements(
        x, y, bool(_get_constant(inverse))
    ),
    **{
        f"{kind}{name}{one}": translation
        for name, translation in (
            ("Subtensor", _translate_subtensor),
            ("IncSubtensor", _translate_inc_subtensor),
        )
        for kind, one in (("", ""), ("Advanced", ""), ("Advanced", "1"), ("AdvancedBoolean", ""))
    },
    # Reductions and products
    "Sum": lambda op, x: x.sum(op.axis, op.dtype, acc_dtype=op.acc_dtype),
    "Prod": lambda op, x: x.prod(op.axis, op.dtype, acc_dtype=op.acc_dtype),
    "ProdWithoutZeros": lambda op, x: pt.switch(pt.eq(x, 0), 1, x).prod(op.axis),
    "All": lambda op, x: x.all(op.axis),
    "Any": lambda op, x: x.any(op.axis),
    "Argmax": lambda op, x: x.argmax(op.axis),
    "MaxAndArgmax": _translate_max_and_argmax,
    "CumOp": lambda op, x: (pt.cumsum if op.mode == "add" else pt.cumprod)(x, op.axis),
    "CumsumOp": lambda op, x: pt.cumsum(x, op.axis),
    "CumprodOp": lambda op, x: pt.cumprod(x, op.axis),
    "DiffOp": lambda op, x: pt.diff(x, op.n, op.axis),
    "SortOp": lambda op, x, axis: pt.sort(x, _get_constant(axis), op.kind),
    "ArgSortOp": lambda op, x, axis: pt.argsort(x, _get_constant(axis), op.kind),
    "Dot": _ignore_op(pt.dot),
    "BatchedDot": _ignore_op(arithmetic.batched_dot),
    # Control
    "Scan": _translate_scan,
    "IfElse": lambda op, test, *x: ifelse(test, x[: op.n_outs], x[op.n_outs :]),
    "OpFromGraph": lambda op, *x: translate_graph(
        op.local_outputs, dict(zip(op.local_inputs, x, strict=True))
    ),
    "GradClip": lambda op, x: gradient.grad_clip(x, op.clip_lower_bound, op.clip_upper_bound),
    "Print": lambda op, x: type(op)(op.message, op.attrs)(x),
    # Draws
    **dict.fromkeys(("mrg_uniform", "GPU_mrg_uniform", "GPUA_mrg_uniform"), _translate_uniform),
    "MultinomialFromUniform": lambda op, p, uniforms, n=1: compute_multinomial(p, uniforms, n),
    "ChoiceFromUniform": lambda op, p, uniforms, n=1: compute_choice(p, uniforms, n),
    "RandomFunction": _translate_random_function,
    # Networks
    "AbstractBatchNormTrain": _translate_batch_norm,
    "AbstractBatchNormTrainGrad": _translate_batch_norm_grad,
    "AbstractBatchNormInference": _translate_batch_norm_inference,
    **dict.fromkeys(_POOLING_OPS.split(), _translate_pooling),
    **GPU_TRANSLATIONS,
    "ConvOp": lambda op, *x: type(op)(dx=op.dx, dy=op.dy, output_mode=op.out_mode)(*x),
}

_CONVOLUTION = (
    "border_mode",
    "subsample",
    "filter_flip",
    "filter_dilation",
    "num_groups",
    "unshared",
)
_WITHOUT_FIELDS = """ConsiderConstant DisconnectedGrad UndefinedGrad ZeroGrad Det MatrixInverse
    MatrixPinv Softmax LogSoftmax SoftmaxGrad SoftmaxWithBias CrossentropyCategorical1Hot
    CrossentropyCategorical1HotGrad CrossentropySoftmax1HotWithBiasDx
    CrossentropySoftmaxArgmax1HotWithBias"""
# The ops that `theano` exports under the same name, and the fields that their constructors take.
CONSTRUCTOR_FIELDS: dict[str, Sequence[str]] = {
    **dict.fromkeys(_WITHOUT_FIELDS.split(), ()),
    **{
        f"AbstractConv{rank}d{kind}": _CONVOLUTION
        for rank in (2, 3)
        for kind in ("", "_gradInputs", "_gradWeights")
    },
    "Images2Neibs": ("mode",),
    "GradScale": ("multiplier",),
    "Assert": ("msg",),
    "Cholesky": ("lower",),
    "Solve": ("A_structure", "lower"),
}
