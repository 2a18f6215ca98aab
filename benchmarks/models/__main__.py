"""Trains four Theano models on a GPU, checks their losses against the CPU's, and times them.

Every variant is a process of its own. They start together, and are timed one at a time once all
have compiled. The PyTorch ports are timed too if PyTorch is installed.
"""

import argparse
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

MODELS = "mlp", "vae", "convnet", "lstm"
LOSS_TOLERANCE = 1e-4  # relative; float32 sums of millions of terms, in another order
DIRECTORY = Path(__file__).parent


class Worker:
    """A process that follows `protocol.handle_requests`. `report` collects what it prints."""

    def __init__(self, command, **variables):
        self.report = {}
        self.process = subprocess.Popen(
            [sys.executable, *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"THEANORC": os.devnull} | variables,
            text=True,
        )

    def read_report(self):
        self.report |= json.loads(self.process.stdout.readline() or "{}")

    def finish(self, seconds=None):
        """Time steps for `seconds`, unless that is None, and wait for the process to exit."""
        output, _ = self.process.communicate("" if seconds is None else f"{seconds}\n")
        for line in output.splitlines():
            self.report |= json.loads(line)


def start_theano(model, flags, *arguments, **variables):
    command = "-m", "mrgstreams", "run", DIRECTORY / "theano_models.py", model, *arguments
    return Worker(command, THEANO_FLAGS=f"floatX=float32,cxx=,{flags}", **variables)


def start_workers(model, device, arguments):
    flags = "linker=xla" if device == "cpu" else f"device={device},force_device=True"
    workers = {
        "cpu": start_theano(model, "", *arguments, OMP_NUM_THREADS="4"),
        "default": start_theano(model, flags, *arguments, "new-shape"),
    }
    if device != "cpu":
        for flag in "xla.deterministic=False", "xla.allow_tf32=True":
            workers[flag] = start_theano(model, f"{flags},{flag}", *arguments)
    if find_spec("torch") and "small" not in arguments:
        for precision in "float32", "tf32":
            workers[f"PyTorch, {precision}"] = Worker(
                [DIRECTORY / "torch_models.py", model, precision]
            )
    return workers


def time_workers(model, workers, seconds):
    """Print a row for each worker, and return whether all ran and had the CPU's losses."""
    workers["cpu"].finish()
    expected, is_correct = workers["cpu"].report.get("losses", np.nan), True
    for name, worker in workers.items():
        if name == "cpu":
            continue
        worker.finish(seconds)
        report = worker.report
        if "step_ms" not in report:
            print(f"| {model} | {name} | FAILED | | |", flush=True)
            is_correct = False
            continue
        error = np.abs(np.divide(report["losses"], expected) - 1).max()
        is_correct &= bool(error <= LOSS_TOLERANCE) or "PyTorch" in name or "tf32" in name
        start_up = f"{report['first_loss_s']:.1f}"
        if "new_shape_s" in report:
            start_up += f" (a new length: {report['new_shape_s']:.1f})"
        difference = "" if "PyTorch" in name else f"{error:.1e}"
        print(
            f"| {model} | {name} | {report['step_ms']:.3f} | {start_up} | {difference} |",
            flush=True,
        )
    return is_correct


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("models", nargs="*", choices=MODELS, help="by default, all")
    parser.add_argument("--device", default="cuda", help="or cpu, for XLA's CPU backend")
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing for each variant")
    parser.add_argument("--small", action="store_true", help="use layers of width 8")
    parser.add_argument("--jobs", type=int, default=1, help="how many models to compile at once")
    options = parser.parse_args()
    models, arguments = options.models or MODELS, ["small"] * options.small
    print("| Model | Variant | Step, ms | First loss, s | Largest relative error of 3 losses |")
    print("|---|---|---|---|---|", flush=True)
    results = []
    for start in range(0, len(models), options.jobs):
        batch = models[start : start + options.jobs]
        groups = {model: start_workers(model, options.device, arguments) for model in batch}
        for workers in groups.values():
            for worker in workers.values():
                worker.read_report()
        results += [time_workers(*group, options.seconds) for group in groups.items()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
