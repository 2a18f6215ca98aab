"""The base class of the shared variables that hold random state."""

from typing import Any

from pytensor.compile import SharedVariable

from mrgstreams.ops import hooks
from mrgstreams.ops.scan import steps


class SharedState(SharedVariable):
    """A random state that every function which draws from it advances."""

    def register(self) -> None:
        """Announce a new state, as opposed to a clone, to enclosing loops and integrations."""
        steps.register_state(self)
        hooks.run_state_callbacks()

    @property
    def is_step_local(self) -> bool:
        """Whether a loop that is still being built will carry this state from step to step."""
        return steps.is_step_local(self)

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Any:
        for callback in hooks.READ_CALLBACKS:
            callback()
        return super().get_value(borrow, return_internal_type)
