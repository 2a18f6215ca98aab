import os
import pty
import select
import time

import pytest

from mrgstreams.linkers import progress


@pytest.fixture
def terminal(monkeypatch):
    """Return the descriptor from which the text written to the terminal can be read."""
    reader, writer = pty.openpty()
    monkeypatch.setattr(progress, "STDERR_DESCRIPTOR", writer)
    yield reader
    os.close(reader)
    os.close(writer)


def read_text(descriptor, timeout):
    is_ready = select.select([descriptor], [], [], timeout)[0]
    return os.read(descriptor, 4096).decode() if is_ready else ""


def test_long_compilation_is_shown_and_then_erased(terminal, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 600)
    with pytest.raises(KeyError), progress.show_progress("compiling train"):
        text = read_text(terminal, timeout=60)
        raise KeyError
    width = text.count("\b")
    assert text.startswith("[compiling train: ") and len(text) == 2 * width
    assert read_text(terminal, timeout=60) == " " * width + "\b" * width


def test_short_compilation_writes_nothing(terminal, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 600)
    with progress.show_progress("compiling train"):
        pass
    assert read_text(terminal, timeout=0.05) == ""


def test_nothing_is_written_to_a_file(monkeypatch, capfd):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    with progress.show_progress("compiling train"):
        time.sleep(0.05)
    assert capfd.readouterr().err == ""
