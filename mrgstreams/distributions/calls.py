"""Detection of calls written for NumPy or PyTensor, which take the size last and not first."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from mrgstreams.distributions.request import OPTIONS_DOCSTRING, Options
from mrgstreams.distributions.values import (
    MAX_NDIM,
    get_static_shape,
    is_graph_variable,
    is_symbolic,
)

type Arguments = Mapping[str, Any]

_ABSENT = object()
# The methods for which Theano also accepted a size that is an integer or a list.
_THEANO_ANY_SIZE = ("normal", "truncated_normal", "choice", "multinomial_wo_replacement")


def size_first[Method: Callable[..., Any]](
    numpy_order: str = "",
    *,
    allows_lone_integer: bool = False,
    is_ambiguous: Callable[[Any, Arguments], bool] | None = None,
    translate: Callable[[dict[str, Any]], Arguments | str] | None = None,
    note: str = "",
) -> Callable[[Method], Method]:
    """Decorate a method that takes only its first argument by position.

    The method raises TypeError if that argument could be the first parameter of the same method in
    NumPy or PyTensor: that is, if the parameter is not named and the argument is not a shape.

    Parameters
    ----------
    numpy_order
        This method's names for the positional arguments of NumPy and PyTensor, separated by spaces.
    allows_lone_integer
        Whether an integer is a size if the second parameter in `numpy_order` is not named either.
    is_ambiguous
        Replaces the test for a shape. Takes the first argument and the keyword arguments.
    translate
        Maps the arguments of a NumPy call to this method's, or to an expression, for the message.
    note
        Appended to the error message.
    """

    def decorate(method: Method) -> Method:
        order = numpy_order.split()
        rule = _CallRule(method, order, allows_lone_integer, is_ambiguous, translate, note)
        first_name, second_name, size_types = rule.first_name, rule.second_name, rule.size_types

        # The branches before `bind` are fast paths: they accept only what it would.
        @functools.wraps(method)
        def call(self: Any, first: Any = _ABSENT, /, *others: Any, **keywords: Any) -> Any:
            if first is _ABSENT:
                return method(self, **keywords) if keywords else method(self)
            if not others:
                if not keywords:
                    if type(first) in size_types:
                        return method(self, first)
                elif "size" not in keywords and (
                    first_name in keywords
                    or (
                        type(first) in size_types
                        and (second_name not in keywords or type(first) is tuple)
                    )
                ):
                    return method(self, first, **keywords)
            return method(self, first, **rule.bind(self, first, others, keywords))

        call.__signature__ = _expand_options(rule.signature)  # type: ignore[attr-defined]
        call.__doc__ = _insert_options(inspect.getdoc(method) or "")
        return cast(Method, call)

    return decorate


class _CallRule:
    """Validates the positional arguments of one method. `size_first` documents the fields."""

    def __init__(
        self,
        method: Callable[..., Any],
        numpy_order: Sequence[str],
        allows_lone_integer: bool,
        is_ambiguous: Callable[[Any, Arguments], bool] | None,
        translate: Callable[[dict[str, Any]], Arguments | str] | None,
        note: str,
    ) -> None:
        self.name, self.signature = method.__name__, inspect.signature(method)
        parameters = list(self.signature.parameters.values())[1:]
        self.positional = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
        self.keyword_only = [p.name for p in parameters if p.kind == p.KEYWORD_ONLY]
        self.required = [
            p.name for p in parameters if p.kind == p.KEYWORD_ONLY and p.default is p.empty
        ]
        self.numpy_order, self.allows_lone_integer = numpy_order, allows_lone_integer
        self.first_name, self.second_name, *_ = *numpy_order, None, None
        self.is_ambiguous, self.translate, self.note = is_ambiguous, translate, note
        if self.first_name in self.required:
            self.is_ambiguous = lambda first, keywords: True
        # The types of a first argument that need no further test.
        size_types: tuple[type, ...] = (
            (tuple, int) if allows_lone_integer else () if self.is_ambiguous else (tuple,)
        )
        if not numpy_order:
            size_types = (tuple, int, list, np.ndarray) if self.positional else ()
        self.size_types = frozenset(size_types)

    def bind(
        self, sampler: Any, first: Any, others: tuple[Any, ...], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        """Return `keywords` with `others` added by name, or raise TypeError."""
        theano_order = sampler._positional.get(self.name, ())
        is_theano_call = sampler._like_theano and bool(theano_order)
        if not self.positional or "size" in keywords:
            raise self._create_error(first, others, keywords, theano_order)
        if others:
            named = dict(zip(theano_order, others, strict=False))
            is_bound = len(named.keys() - keywords.keys()) == len(others)
            if not (is_bound and (is_theano_call or first is None or is_shape(first, keywords))):
                raise self._create_error(first, others, keywords, theano_order)
            return named | keywords
        if is_theano_call and (self.name in _THEANO_ANY_SIZE or _is_integer_variable(first, 1)):
            return keywords
        if self._could_be_parameter(first, keywords):
            raise self._create_error(first, others, keywords, theano_order)
        return keywords

    def _could_be_parameter(self, first: Any, keywords: Arguments) -> bool:
        if not self.first_name or self.first_name in keywords or isinstance(first, str | None):
            return False
        if self.is_ambiguous:
            return self.is_ambiguous(first, keywords)
        if is_integer(first):
            return not self.allows_lone_integer or self.second_name in keywords
        return not is_shape(first, keywords)

    def _create_error(
        self, first: Any, others: tuple[Any, ...], keywords: Arguments, theano_order: Sequence[str]
    ) -> TypeError:
        values, advice = (first, *others), []
        as_in_numpy = _name_arguments(self.numpy_order, values, keywords)
        if as_in_numpy is not None and first is not None:
            call = self.translate(as_in_numpy) if self.translate else as_in_numpy
            text = call if isinstance(call, str) else self._format_call(call)
            advice.append(f"{text} for the meaning in NumPy or PyTensor")
        order = [*self.positional, *(theano_order or self.keyword_only)]
        as_size_first = _name_arguments(order, values, keywords)
        if as_size_first is not None and (self.positional != ["size"] or _could_be_size(first)):
            advice.append(self._format_call(as_size_first))
        accepted = f"only {self.positional[0]}" if self.positional else "no argument"
        fix = f"write {', or '.join(advice)}" if advice else "pass the others by name"
        return TypeError(
            f"{self.name} takes {accepted} by position, and its parameters by name; {fix}"
            + (f". {self.note}" if self.note else "")
        )

    def _format_call(self, arguments: Arguments) -> str:
        listed = [f"{name}={_format_value(value)}" for name, value in arguments.items()]
        listed += [f"{name}=..." for name in self.required if name not in arguments]
        return f"{self.name}({', '.join(listed)})"


def is_integer(value: Any) -> bool:
    """Whether `value` is one integer, concrete or symbolic."""
    if isinstance(value, np.ndarray):
        return not value.ndim and value.dtype.kind in "iu"
    return isinstance(value, int | np.integer) or _is_integer_variable(value, 0)


def _is_integer_variable(value: Any, ndim: int) -> bool:
    is_tensor = is_graph_variable(value) and getattr(value, "ndim", None) == ndim
    return is_tensor and "int" in value.dtype


def is_shape(value: Any, keywords: Arguments) -> bool:
    """Whether `value` is a tuple, a vector computed from a shape, or a vector with `ndim=`."""
    if isinstance(value, tuple):
        return True
    if isinstance(value, list) or _is_integer_variable(value, 1):
        return keywords.get("ndim") is not None or _depends_on_shape(value)
    return False


def could_have_length(shape: Any, length: int | None) -> bool:
    """Whether `shape` is a constant tuple that could also be a vector parameter of `length`.

    If `length` is symbolic, and so None, a vector of one entry is taken to be implausible.
    """
    if not isinstance(shape, tuple) or any(map(is_symbolic, shape)):
        return False
    return len(shape) > 1 if length is None else len(shape) == length


def infer_static_shape(value: Any) -> tuple[int | None, ...]:
    """Return the shape of a parameter that has not been validated, without converting it."""
    if isinstance(value, list | tuple | range):
        return (len(value), *(infer_static_shape(value[0]) if value else ()))
    return tuple(get_static_shape(value)) if hasattr(value, "shape") else ()


def _depends_on_shape(value: Any) -> bool:
    """Whether integer arithmetic leads from the shape of a variable to `value`, or to an entry."""
    pending, visited = list(value) if isinstance(value, list | tuple) else [value], set()
    while pending:
        variable = pending.pop()
        is_length = _is_integer_variable(variable, 0) or _is_integer_variable(variable, 1)
        if not is_length or variable in visited or variable.owner is None:
            continue
        visited.add(variable)
        # By name, since this package does not import PyTensor.
        operation = type(variable.owner.op).__name__
        if operation in ("Shape", "Shape_i"):
            return True
        if operation == "Subtensor":  # an index that comes from a shape does not make a shape
            pending.append(variable.owner.inputs[0])
        elif operation in ("MakeVector", "Join", "Elemwise", "DimShuffle", "SpecifyShape"):
            pending += variable.owner.inputs[: 1 if operation == "SpecifyShape" else None]
    return False


def _could_be_size(value: Any) -> bool:
    if is_symbolic(value):
        return is_integer(value) or _is_integer_variable(value, 1)
    is_sequence = isinstance(value, list | tuple) or np.ndim(value) == 1
    lengths = value if is_sequence else [value]
    return value is None or (
        len(lengths) <= MAX_NDIM
        and all(is_integer(length) and (is_symbolic(length) or length >= 0) for length in lengths)
    )


def _name_arguments(
    order: Sequence[str], values: Sequence[Any], keywords: Arguments
) -> dict[str, Any] | None:
    """Name `values` in `order` and add `keywords`. Return None if they do not fit."""
    named = dict(zip(order, values, strict=False))
    has_misplaced_dtype = any(
        isinstance(value, str | type | np.dtype) and name != "dtype"
        for name, value in named.items()
    )
    if has_misplaced_dtype or len(named) < len(values) or named.keys() & keywords.keys():
        return None
    return named | dict(keywords)


def _format_value(value: Any) -> str:
    return "..." if is_symbolic(value) or isinstance(value, np.ndarray) else reprlib.repr(value)


def _expand_options(signature: inspect.Signature) -> inspect.Signature:
    """Replace `**options` with its keywords, and drop the annotations, for `help()`."""
    empty, keyword_only = inspect.Parameter.empty, inspect.Parameter.KEYWORD_ONLY
    *parameters, _ = (p.replace(annotation=empty) for p in signature.parameters.values())
    options = [inspect.Parameter(n, keyword_only, default=None) for n in Options.__annotations__]
    return inspect.Signature([*parameters, *options])


def _insert_options(docstring: str) -> str:
    before, heading, after = docstring.partition("Examples\n--------")
    return f"{before}{OPTIONS_DOCSTRING}\n{heading}{after}"
