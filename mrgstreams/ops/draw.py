"""The op behind every symbolic draw."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.link.c.type import Generic

from mrgstreams.distributions import sampler  # noqa: F401 (registers every distribution)
from mrgstreams.distributions.values import Shape, Value, get_storage_dtype
from mrgstreams.engine import cuda, kernel
from mrgstreams.engine.device import Device, format_device
from mrgstreams.engine.kernel import Array, Source, Spec, Strictness
from mrgstreams.ops import gradients, internals
from mrgstreams.ops.arguments import get_static_length
from mrgstreams.ops.hooks import DispatchedCOp
from mrgstreams.stored import Stored


class DrawInputs[T](NamedTuple):
    state: T
    size: Sequence[T]
    rows: T | None
    parameters: Sequence[T]


class Draw(Stored, internals.SupportsFloat16, DispatchedCOp):
    """Calls the kernel on `(state, *size, [rows], *parameters)`.

    The last output is the sample. If the draw advances its state, the first is the next state.
    """

    __props__ = ("spec", "ndim", "has_rows", "device", "inplace")
    params_type = Generic()

    def __init__(
        self,
        spec: Spec,
        ndim: int,
        has_rows: bool = False,
        device: Device = None,
        inplace: bool = False,
    ) -> None:
        self.spec, self.ndim, self.has_rows = spec, ndim, has_rows
        self.device, self.inplace = device, inplace
        self.destroy_map = {0: [0]} if inplace else {}

    def __str__(self) -> str:
        properties = f"{self.spec.distribution}, {self.dtype}, {format_device(self.device)}"
        return f"mrgstreams.Draw{{{properties}{', inplace' if self.inplace else ''}}}"

    def _to_fields(self) -> dict[str, Any]:
        spec = self.spec._asdict() | {"source": self.spec.source.name}
        spec["strict"] = int(self.spec.strict)
        spec["law"] = spec.pop("distribution")  # the field's stored name
        return {name: getattr(self, name) for name in self.__props__} | {"spec": spec}

    def _from_fields(self, fields: dict[str, Any]) -> None:
        stored = fields["spec"] | {"source": Source[fields["spec"]["source"]]}
        spec = Spec(stored.pop("law"), **stored)
        Draw.__init__(self, spec, *(fields[name] for name in self.__props__[1:]))

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def advances(self) -> bool:
        return self.spec.source == Source.ADVANCE

    def replace_source(self, source: Source, inplace: bool = False) -> Self:
        spec = self.spec._replace(source=source)
        return type(self)(spec, self.ndim, self.has_rows, self.device, inplace)

    def split_inputs[T](self, inputs: Sequence[T]) -> DrawInputs[T]:
        """Group the inputs, or any sequence with one item for each input, by their role."""
        rest = inputs[1 + self.ndim :]
        rows = rest[0] if self.has_rows else None
        return DrawInputs(inputs[0], inputs[1 : 1 + self.ndim], rows, rest[self.has_rows :])

    def make_node(self, *inputs: Value) -> Apply:
        variables = [pt.as_tensor_variable(value) for value in inputs]
        state, size, rows, _ = self.split_inputs(variables)
        if state.dtype != "int32":
            raise TypeError(f"a state must have dtype int32, not {state.dtype}")
        shape = tuple(map(get_static_length, size))
        if rows is not None:
            shape = rows.type.shape + shape[1:]
        sample = pt.TensorType(get_storage_dtype(self.dtype), shape)()
        return Apply(self, variables, [state.type(), sample] if self.advances else [sample])

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> list[Sequence[Any]]:
        size, input_shapes = self.split_inputs(node.inputs).size, self.split_inputs(shapes)
        shape = tuple(size) if input_shapes.rows is None else (*input_shapes.rows, *size[1:])
        return [input_shapes.state, shape] if self.advances else [shape]

    def do_constant_folding(self, fgraph: FunctionGraph, node: Apply) -> bool:
        return False  # a large sample would be stored in the function for its lifetime

    def run(self, *inputs: Array) -> list[Array]:
        """Compute the outputs from the values of the inputs."""
        state, lengths, rows, values = self.split_inputs(inputs)
        must_copy = self.advances and not self.inplace
        state = np.array(state, copy=must_copy or None, order="C")
        size = tuple(map(int, lengths))
        parameters = tuple(np.require(value, requirements=["A", "E"]) for value in values)
        rows = None if rows is None else np.asarray(rows, order="C")
        if self.device is None:
            sample = kernel.draw(kernel.pack(self.spec), state, size, parameters, rows, None)
        else:
            sample = cuda.draw_to_host(self.device, self.spec, state, size, parameters, rows)
        return [state, sample] if self.advances else [sample]

    def perform(self, node: Apply, inputs: Sequence[Array], outputs: list[list[Any]]) -> None:
        for cell, value in zip(outputs, self.run(*inputs), strict=True):
            cell[0] = value

    def get_params(self, node: Apply) -> bytes:
        """Pass the spec at run time, so that all distributions share one compiled C module."""
        return kernel.pack(self.spec)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        first_parameter = len(node.inputs) - len(self.split_inputs(node.inputs).parameters)
        is_differentiable = gradients.is_differentiable(self.spec)
        to_state = [False] if self.advances else []
        return [
            [*to_state, is_differentiable and i >= first_parameter] for i in range(len(node.inputs))
        ]

    def redraw(
        self,
        inputs: Sequence[Variable],
        *parameters: Value,
        distribution: str | None = None,
        size: Shape | None = None,
    ) -> Variable:
        """Implement `elementwise.Redraw` for the node with these `inputs`."""
        spec = self.spec._replace(
            distribution=distribution or self.spec.distribution,
            dtype=self.spec.entry.dtype,
            source=Source.PEEK if self.advances else self.spec.source,
            strict=Strictness.LENIENT,
        )
        entry = spec.entry
        spec = spec._replace(dtype=entry.dtype)  # differs if the distribution has one precision
        values = [
            pt.cast(p, declared.dtype) if isinstance(p, Variable) else np.asarray(p, declared.dtype)
            for p, declared in zip(parameters, entry.parameters, strict=True)
        ]
        if size is not None:
            noiseless = Draw(spec._replace(source=Source.SEED), len(size))
            return noiseless(np.zeros(4, "int32"), *size, *values)
        shared_inputs = inputs[: 1 + self.ndim + self.has_rows]
        return Draw(spec, self.ndim, self.has_rows, self.device)(*shared_inputs, *values)

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        results = [DisconnectedType()() for _ in inputs]
        if gradients.is_differentiable(self.spec) and gradients.is_connected(cotangents[-1]):
            parameters, redraw = self.split_inputs(inputs).parameters, partial(self.redraw, inputs)
            results[-len(parameters) :] = gradients.compute_vjp(
                self.spec.distribution, redraw, parameters, cotangents[-1]
            )
        return results

    def pushforward(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], tangents: Sequence[Variable]
    ) -> list[Variable]:
        # Scan needs a tangent for every carried value, so none is disconnected.
        results = [pt.zeros_like(output) for output in outputs]
        if gradients.is_differentiable(self.spec):
            parameters, redraw = self.split_inputs(inputs).parameters, partial(self.redraw, inputs)
            tangent = gradients.compute_jvp(
                self.spec.distribution, redraw, parameters, self.split_inputs(tangents).parameters
            )
            results[-1] = (results[-1] + tangent).astype(self.dtype)
        return results
