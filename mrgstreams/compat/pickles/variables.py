"""Converts the variables and functions in Theano's pickles to their current form."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Variable

from mrgstreams.compat.functions import In, function
from mrgstreams.compat.random.random_state import STATE_TYPE, encode_random_state
from mrgstreams.stored import Stored


def restore_variable(variable: Variable, fields: dict[str, Any]) -> None:
    """Implement `Variable.__setstate__` for the pickles of both Theano and PyTensor."""
    vars(variable).update(fields)
    if isinstance(variable, SharedVariable) and "_default_update" not in fields:
        variable._default_update = vars(variable).pop("default_update", None)
    if isinstance(variable, pt.TensorConstant):
        variable.type = variable.type.clone(shape=variable.data.shape)
    if type(variable.type).__name__ == "RandomStateType":
        variable.type = STATE_TYPE
        if isinstance(variable, SharedVariable):
            variable.container.type = STATE_TYPE
            variable.container.value = encode_random_state(variable.container.value)


def restore_function_maker(arguments: dict[str, Any]) -> SimpleNamespace:
    """Return the attributes of the `FunctionMaker` that Theano 0.7 to 0.9 would rebuild."""
    outputs = arguments["outputs"]
    is_list = isinstance(outputs, list | tuple)
    return SimpleNamespace(
        inputs=arguments["inputs"],
        outputs=outputs if is_list else [] if outputs is None else [outputs],
        output_keys=None,
        unpack_single=not is_list,
        return_none=outputs is None,
    )


class SavedFunction(Stored):
    """A pickled function, recompiled on first use from its graph before Theano's rewrites."""

    def __init__(self, maker: Any, *storage: object) -> None:
        self.saved = maker

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.compiled(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("saved", "compiled"):
            raise AttributeError(name)
        return getattr(self.compiled, name)

    def _to_fields(self) -> dict[str, Any]:
        return {"saved": self.saved}

    @cached_property
    def compiled(self) -> Any:
        maker = self.saved
        inputs = [
            In(
                x.variable,
                x.name,
                x.value,
                x.update,
                strict=x.strict,
                allow_downcast=x.allow_downcast,
            )
            for x in maker.inputs
            if not x.shared
        ]
        updates = [
            (x.variable, x.update) for x in maker.inputs if x.shared and x.update is not None
        ]
        outputs: Any = [getattr(output, "variable", output) for output in maker.outputs]
        if maker.output_keys is not None:
            outputs = dict(zip(maker.output_keys, outputs, strict=True))
        elif maker.unpack_single or maker.return_none:
            outputs = next(iter(outputs), None)
        return function(
            inputs, outputs, None, updates, no_default_updates=True, on_unused_input="ignore"
        )
