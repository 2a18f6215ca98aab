"""The kernel's thread setting, stack usage and response to Ctrl-C."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, run_python


@pytest.mark.parametrize("setting", ["0", "many", "-1", "99999"])
def test_invalid_thread_count_raises(setting):
    result = run_python(
        "-c", "from mrgstreams import Generator", check=False, MRGSTREAMS_NUM_THREADS=setting
    )
    assert "ValueError: MRGSTREAMS_NUM_THREADS" in result.stderr


def test_every_draw_runs_on_64_kb_stack():
    program = """
import threading
import mrgstreams as mrg
from mrgstreams.engine import kernel
from tests.distribution_cases import DRAWS, DISTRIBUTIONS

def draw_everything():
    generator = mrg.Generator(1)
    for instruction_set in kernel.INSTRUCTION_SETS:
        kernel.configure(instruction_set, 2)
        for call in DRAWS.values():
            call(generator)
        for distribution in DISTRIBUTIONS.values():
            cases = distribution.select_mixable(distribution.get_all_cases())
            distribution.draw(generator, (300, 500), distribution.mix_cases((500,), cases))
            for dtype in distribution.dtypes[1:]:
                distribution.draw(generator, 9, dtype=dtype)
    print("done")

mrg.Generator(1).normal(dtype="bfloat16")  # imports need a larger stack
threading.stack_size(64 * 1024)
threading.Thread(target=draw_everything).start()
"""
    result = run_python("-c", program)
    assert result.stdout == "done\n", result.stderr


def get_cpu_seconds(process):
    """Return the CPU time of the main thread of `process`, which is independent of system load."""
    fields = (
        Path(f"/proc/{process.pid}/task/{process.pid}/stat").read_text().rsplit(")")[-1].split()
    )
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for_output(timeout, process):
    limit = get_cpu_seconds(process) + timeout
    while not select.select([process.stdout], [], [], 0.01)[0]:
        if get_cpu_seconds(process) > limit:
            return False
    return True


def interrupt_draw(process):
    if not wait_for_output(0.1, process):
        process.send_signal(signal.SIGINT)
        if not wait_for_output(0.5, process):
            return "still running after half a second"
    return process.stdout.readline().decode().strip()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_sigint_stops_draw_and_preserves_state():
    command = [sys.executable, "-m", "tests.engine.interrupted"]
    with subprocess.Popen(command, bufsize=0, stdout=subprocess.PIPE, cwd=ROOT) as process:
        try:
            for name in process.stdout:
                assert interrupt_draw(process) == "stopped", name
            assert process.wait() == 0
        finally:
            process.kill()
