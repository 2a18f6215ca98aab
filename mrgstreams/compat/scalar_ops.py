"""The base classes of a program's scalar ops, and the rules for their output types."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pytensor.scalar as ps

from mrgstreams.compat.classes import Facade

__all__ = [
    "BinaryScalarOp",
    "GammaLn",
    "Psi",
    "ScalarOp",
    "UnaryScalarOp",
    "float_out",
    "int_out",
    "same_out",
    "same_out_nocomplex",
    "upcast_out",
    "upcast_out_no_complex",
    "upgrade_to_float64",
    "upgrade_to_float_no_complex",
]

type TypeRule = Callable[..., Sequence[ps.ScalarType]]


def same_out(type: ps.ScalarType) -> Sequence[ps.ScalarType]:
    return (type,)


def upcast_out(*types: ps.ScalarType) -> Sequence[ps.ScalarType]:
    return (ps.get_scalar_type(ps.upcast(*(type.dtype for type in types))),)


def int_out(*types: ps.ScalarType) -> Sequence[ps.ScalarType]:
    return (ps.int64,)


def float_out(*types: ps.ScalarType) -> Sequence[ps.ScalarType]:
    return (ps.float64,)


def _exclude_complex(rule: TypeRule) -> TypeRule:
    return partial(_apply_real_rule, rule)  # picklable, unlike a closure


def _apply_real_rule(rule: TypeRule, *types: ps.ScalarType) -> Sequence[ps.ScalarType]:
    if any(type in ps.complex_types for type in types):
        raise TypeError(f"the op accepts no complex input, got types {list(map(str, types))}")
    return rule(*types)


upgrade_to_float64 = float_out
same_out_nocomplex = _exclude_complex(same_out)
upcast_out_no_complex = _exclude_complex(upcast_out)
upgrade_to_float_no_complex = _exclude_complex(ps.upgrade_to_float)


class ScalarOp(ps.ScalarOp, metaclass=Facade):
    def __init__(
        self, output_types_preference: TypeRule | None = None, name: str | None = None
    ) -> None:
        self.name = name
        if output_types_preference is not None:
            self.output_types_preference = output_types_preference

    def output_types(self, types: Sequence[ps.ScalarType]) -> Sequence[ps.ScalarType]:
        return self.output_types_preference(*types)

    def resolve_dtypes(self, input_dtypes: Any) -> tuple[Any, tuple[str, ...]]:
        """PyTensor's replacement for `output_types`."""
        outputs = self.output_types([ps.get_scalar_type(dtype) for dtype in input_dtypes])
        return input_dtypes, tuple(output.dtype for output in outputs)

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and _get_type_rule(self) == _get_type_rule(other)

    def __hash__(self) -> int:
        return hash(type(self))


def _get_type_rule(op: ScalarOp) -> TypeRule | None:
    return vars(op).get("output_types_preference")


class UnaryScalarOp(ScalarOp, ps.UnaryScalarOp):
    pass


class BinaryScalarOp(ScalarOp, ps.BinaryScalarOp):
    pass


class GammaLn(ScalarOp, ps.GammaLn):
    pass


class Psi(ScalarOp, ps.Psi):
    pass
