"""`theano.function`, and its inputs with default values."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import pytensor
from pytensor.compile import Function, SharedVariable
from pytensor.graph.basic import Variable
from pytensor.link.basic import Container

from mrgstreams.compat.configuration import get_mode
from mrgstreams.compat.notices import suppress_pytensor_warnings, warn_once
from mrgstreams.compat.random.random_state import RandomStateSharedVariable
from mrgstreams.compat.random.states import find_state_uses
from mrgstreams.compat.tensor.broadcasting import match_broadcast_pattern
from mrgstreams.linkers.progress import show_progress
from mrgstreams.stored import Stored

__all__ = ["In", "Param", "function", "pfunc"]

type InputKey = int | str | Variable
type UpdatePairs = list[tuple[Variable, Any]]


class In(Stored, pytensor.In):
    """An input whose default is `value`. Each call replaces that default by `update`, if given."""

    def __init__(
        self,
        variable: Variable,
        name: str | None = None,
        value: Any = None,
        update: Variable | None = None,
        *arguments: Any,
        **options: Any,
    ) -> None:
        self.default = self.next_default = None
        if not isinstance(value, SharedVariable | Container):
            self.default, self.next_default, value, update = value, update, None, None
        super().__init__(variable, name, value, update, *arguments, **options)


def Param(variable: Variable, default: Any = None, name: str | None = None, **options: Any) -> In:
    return In(variable, name, default, **options)


def function(
    inputs: Sequence[Any],
    outputs: Any = None,
    mode: Any = None,
    updates: Any = None,
    givens: Any = None,
    no_default_updates: Any = False,
    accept_inplace: bool = False,
    name: str | None = None,
    rebuild_strict: bool = True,
    allow_input_downcast: bool | None = None,
    profile: Any = None,
    on_unused_input: str | None = None,
) -> "Function | FunctionWithDefaults":
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"inputs must be a list, even of one variable, got {inputs!r}")
    if isinstance(outputs, dict):
        outputs = {key: outputs[key] for key in sorted(outputs)}
    next_defaults = [entry.next_default for entry in inputs if _is_stateful(entry)]
    has_defaults = any(getattr(entry, "default", None) is not None for entry in inputs)
    needs_wrapper = bool(next_defaults) or has_defaults or isinstance(outputs, dict)
    results = [*to_list(outputs), *next_defaults]

    givens = to_pairs(givens)
    updates = [(state, match_broadcast_pattern(state, value)) for state, value in to_pairs(updates)]
    if no_default_updates is not True:
        excluded = [*(no_default_updates or ()), *(state for state, _ in updates)]
        updates += _collect_draw_updates(inputs, results, updates, givens, excluded)
    with suppress_pytensor_warnings(), show_progress(f"compiling {name or 'a function'}"):
        compiled = pytensor.function(
            inputs,
            results if needs_wrapper else outputs,
            mode=get_mode(mode),
            updates=updates,
            givens=givens,
            accept_inplace=accept_inplace,
            name=name,
            rebuild_strict=rebuild_strict,
            allow_input_downcast=allow_input_downcast,
            profile=profile,
            on_unused_input=on_unused_input,
            **({"no_default_updates": no_default_updates} if no_default_updates else {}),
        )
    if needs_wrapper or _find_aliased_states(compiled):
        return FunctionWithDefaults(compiled, inputs, outputs)
    return compiled


def pfunc(params: Sequence[Any], *arguments: Any, **options: Any) -> Any:
    return function(params, *arguments, **options)


def to_list(values: Any) -> list[Any]:
    """Return the values of a dict, the items of a list or tuple, or one non-None object."""
    if isinstance(values, dict):
        return list(values.values())
    return [] if values is None else list(values) if isinstance(values, list | tuple) else [values]


def to_pairs(pairs: Any) -> UpdatePairs:
    return list(pairs.items() if isinstance(pairs, Mapping) else pairs or ())


def _is_stateful(entry: object) -> bool:
    return getattr(entry, "next_default", None) is not None


def _find_aliased_states(compiled: Function) -> list[RandomStateSharedVariable]:
    states = (v for v in compiled.get_shared() if isinstance(v, RandomStateSharedVariable))
    return [state for state in states if state.alias is not None]


def _collect_draw_updates(
    inputs: Sequence[Any],
    results: list[Any],
    updates: UpdatePairs,
    givens: UpdatePairs,
    excluded: list[Variable],
) -> UpdatePairs:
    """Return the updates of the states that a scan draws from, or that have several draws.

    A state's default update would omit the former, and raise for the latter.
    """
    computed = [*results, *(value for _, value in updates + givens)]
    provided = [*inputs, *(variable for variable, _ in givens)]
    uses_by_state = find_state_uses(
        *([getattr(v, "variable", v) for v in part] for part in (computed, provided))
    )
    needed = {state: uses for state, uses in uses_by_state.items() if state not in excluded}
    if any(uses.by_scans for uses in needed.values()):
        warn_once(
            "this function draws random numbers inside a scan, and was not given the scan's "
            "updates. Theano then reused most of the noise at each call; here every call has fresh "
            "noise, so results differ from Theano's after the first"
        )
    return [
        (state, uses.next_state)
        for state, uses in needed.items()
        if uses.by_scans or len(uses.by_draws) > 1
    ]


def _find_input_index(inputs: Sequence[pytensor.In], key: InputKey) -> int:
    for index, entry in enumerate(inputs):
        if key in (index, entry.name, entry.variable):
            return index
    raise KeyError(f"the function has no input or shared variable {key!r}")


def get_input_value(compiled: Function, key: InputKey) -> Any:
    """`compiled[key]`, where `key` is an input's index, name or variable."""
    index = _find_input_index(compiled.maker.inputs, key)
    variable = compiled.maker.inputs[index].variable
    if isinstance(variable, SharedVariable):
        return variable.get_value(borrow=True)
    return compiled.input_storage[index].value


def set_input_value(compiled: Function, key: InputKey, value: Any) -> None:
    """`compiled[key] = value`."""
    index = _find_input_index(compiled.maker.inputs, key)
    variable = compiled.maker.inputs[index].variable
    if isinstance(variable, SharedVariable):
        variable.set_value(value, borrow=True)
    else:
        compiled.input_storage[index].value = value


class ContainerView:
    """`f.container`, whose items are the storage of each input."""

    def __init__(self, compiled: Function, defaults: Sequence[Container] = ()) -> None:
        self.inputs, self.containers = compiled.maker.inputs, list(compiled.input_storage)
        explicit_indices = (index for index, entry in enumerate(self.inputs) if not entry.implicit)
        for index, default in zip(explicit_indices, defaults, strict=False):
            self.containers[index] = default

    def __getitem__(self, key: InputKey) -> Container:
        return self.containers[_find_input_index(self.inputs, key)]


class FunctionWithDefaults(Stored):
    """Adds default input values, dict outputs and borrowed `RandomState`s to a `Function`."""

    def __init__(self, compiled: Function, inputs: Sequence[Any], outputs: Any) -> None:
        self.compiled = compiled
        entries = [entry if isinstance(entry, pytensor.In) else In(entry) for entry in inputs]
        self.inputs = [entry for entry in entries if not entry.implicit]
        self.stateful_indices = [i for i, entry in enumerate(self.inputs) if _is_stateful(entry)]
        self.output_structure = outputs
        self._create_defaults([getattr(entry, "default", None) for entry in self.inputs])

    def _create_defaults(self, values: Sequence[Any]) -> None:
        self.defaults = [
            Container(entry.variable, [None], allow_downcast=entry.allow_downcast)
            for entry in self.inputs
        ]
        for container, value in zip(self.defaults, values, strict=True):
            container.value = value

    def _to_fields(self) -> dict[str, Any]:
        fields = super()._to_fields()
        fields.pop("_aliased_states", None)
        return fields | {"defaults": [container.value for container in self.defaults]}

    def _from_fields(self, fields: dict[str, Any]) -> None:
        super()._from_fields(fields)
        self._create_defaults(fields["defaults"])

    @cached_property
    def _aliased_states(self) -> list[RandomStateSharedVariable]:
        return _find_aliased_states(self.compiled)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        values = list(arguments)
        for index, entry in enumerate(self.inputs[len(values) :], len(values)):
            values.append(keywords.pop(entry.name, self.defaults[index].value))
            if values[-1] is None:
                raise TypeError(f"Missing required input: {entry.variable}")
        for state in self._aliased_states:
            state.synchronize_alias()
        results = to_list(self.compiled(*values, **keywords))
        for state in self._aliased_states:
            state.synchronize_alias()
        for index in reversed(self.stateful_indices):
            self.defaults[index].value = results.pop()
        if isinstance(self.output_structure, dict):
            return dict(zip(self.output_structure, results, strict=True))
        if isinstance(self.output_structure, list | tuple):
            return results
        return next(iter(results), None)

    def copy(self, *arguments: Any, **options: Any) -> Self:
        duplicate = copy.copy(self)
        duplicate.compiled = self.compiled.copy(*arguments, **options)
        return duplicate

    @property
    def value(self) -> Self:
        """`f.value[key]` is `f[key]`."""
        return self

    @property
    def container(self) -> ContainerView:
        return ContainerView(self.compiled, self.defaults)

    @property
    def fn(self) -> Any:
        return self.compiled.vm

    def __getitem__(self, key: InputKey) -> Any:
        container = self.container[key]
        return (
            container.value if container in self.defaults else get_input_value(self.compiled, key)
        )

    def __setitem__(self, key: InputKey, value: Any) -> None:
        if (container := self.container[key]) in self.defaults:
            container.value = value
        else:
            set_input_value(self.compiled, key, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "compiled":  # looked up during unpickling
            raise AttributeError(name)
        return getattr(self.compiled, name)
