"""The settings of an `XLALinker`."""

import re
from dataclasses import dataclass

DEVICE_PATTERN = re.compile(r"auto|cpu|(?:cuda|gpu):?(?P<index>\d+)?")


class DeviceUnavailableError(RuntimeError):
    """JAX is not installed, or cannot use the requested GPU."""


@dataclass(frozen=True)
class Options:
    """`XLALinker` documents the fields."""

    device: str = "auto"
    deterministic: bool = True
    allow_tf32: bool = False
    max_programs: int = 256

    def __post_init__(self) -> None:
        if not (isinstance(self.device, str) and DEVICE_PATTERN.fullmatch(self.device)):
            raise ValueError(
                f"device must be 'auto', 'cpu', 'cuda' or 'cuda<index>', got {self.device!r}"
            )
        if self.max_programs < 1:
            raise ValueError(f"max_programs must be at least 1, got {self.max_programs}")
