"""`python -m mrgstreams`."""

import errno
import os
import re
from unittest import mock

import numpy as np
import pytest

import mrgstreams as mrg
from mrgstreams.cli import bits, known_answers, main
from tests.helpers import assert_same, run_python


def test_check(capsys, monkeypatch):
    assert main(["check"]) == 0
    assert re.search(r"instruction set.*threads.*all \d+ right.*GPU", capsys.readouterr().out, re.S)
    monkeypatch.setattr(known_answers, "SEED", 0)
    assert main(["check"]) == 1
    assert "WRONG" in capsys.readouterr().out


def read_words(*options):
    command = ["-m", "mrgstreams", "bits", "--seed", 3, "--count", 300_000, *options]
    return np.frombuffer(run_python(*command, text=False).stdout, np.uint32)


def test_bits():
    assert_same(read_words()[-5:], mrg.Generator(3).bits(2**56, rows=np.arange(299_995, 300_000)))
    assert_same(
        read_words("--layout", "small-draws")[: bits.SMALL_DRAW_SIZE],
        mrg.Generator(3).bits(bits.SMALL_DRAW_SIZE),
    )
    leading = read_words("--layout", "seeds", "--method", "uniform").view(np.uint16)
    assert leading[:2].tolist() == [int(mrg.Generator(seed).uniform() * 2**16) for seed in (3, 4)]


def test_bits_exits_with_0_on_broken_pipe(monkeypatch):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    with open(write_fd, "w") as pipe:
        monkeypatch.setattr("sys.stdout", pipe)
        assert main(["bits"]) == main(["bits", "--count", "1"]) == 0


def test_bits_distinguishes_closed_windows_pipe_from_full_disk(monkeypatch):
    failures = [OSError(errno.EINVAL, "Invalid argument"), OSError(errno.ENOSPC, "No space")]
    opener = mock.mock_open()
    opener().write.side_effect = failures
    monkeypatch.setattr(bits, "open", opener, raising=False)
    monkeypatch.setattr("sys.stdout", mock.Mock(isatty=lambda: False))
    assert main(["bits"]) == 0
    with pytest.raises(OSError, match="No space"):
        main(["bits"])
