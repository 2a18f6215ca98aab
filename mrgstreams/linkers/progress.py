"""Shows on a terminal that a long compilation is still running."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

DELAY_SECONDS = 2.0
REFRESH_SECONDS = 1.0
# Programs often replace `sys.stderr` with a logger, which must not receive control characters.
STDERR_DESCRIPTOR = 2


def _write_transient_text(text: str) -> None:
    """Write `text` and move the cursor back, which preserves a line that the program has begun."""
    os.write(STDERR_DESCRIPTOR, (text + "\b" * len(text)).encode(errors="replace"))


@contextmanager
def show_progress(description: str) -> Iterator[None]:
    """After `DELAY_SECONDS`, show `description` and the elapsed time until the body exits."""
    if not os.isatty(STDERR_DESCRIPTOR):
        yield
        return
    start, finished = time.monotonic(), threading.Event()

    def refresh_text() -> None:
        text = ""
        while not finished.wait(REFRESH_SECONDS if text else DELAY_SECONDS):
            text = f"[{description}: {time.monotonic() - start:.0f} s]"
            _write_transient_text(text)
        _write_transient_text(" " * len(text))

    thread = threading.Thread(target=refresh_text, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
