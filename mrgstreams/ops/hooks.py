"""Extension points that the layers above `ops` implement, so that `ops` imports none of them."""

from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.c.op import COp

STATE_CALLBACKS: list[Callable[[], None]] = []
READ_CALLBACKS: list[Callable[[], None]] = []  # called directly by `SharedState.get_value`


def run_state_callbacks() -> None:
    """Notify the integrations that a random state was created or unpickled."""
    for callback in STATE_CALLBACKS:
        callback()


class CImplementation(NamedTuple):
    """The C source of an op."""

    # Takes the names of the inputs and outputs, and the substitutions of `COp.c_code`.
    generate_code: Callable[[list[str], list[str], dict[str, str]], str]
    support_code: str
    version: str


@singledispatch
def get_c_implementation(op: Op) -> CImplementation:
    """The C linker's counterpart of `jax_funcify`. `linkers/c.py` registers each op."""
    raise TypeError(f"no C implementation is registered for {op}; import mrgstreams.registration")


class DispatchedCOp(COp):
    """An op whose C source comes from `get_c_implementation`."""

    def c_support_code(self, **kwargs: object) -> str:
        return get_c_implementation(self).support_code

    def c_code_cache_version(self) -> tuple[str]:
        return (get_c_implementation(self).version,)

    def c_code(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        return get_c_implementation(self).generate_code(inputs, outputs, sub)
