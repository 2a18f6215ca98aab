"""Windows has no fork, and so no `os.register_at_fork`."""

import os
import sys
from collections.abc import Callable


def register_after_fork(in_child: Callable[[], object]) -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=in_child)
