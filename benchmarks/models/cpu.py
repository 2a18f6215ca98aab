"""Times the launcher's default CPU linker against the PyTorch ports, one process at a time.

Set TORCH_PYTHON if PyTorch is installed for another interpreter. The launcher's caches start empty.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = "mlp", "vae", "lstm", "convnet", "gru", "lenet"
DIRECTORY = Path(__file__).parent


def run_worker(command, seconds, **variables):
    """Return the merged reports of a process that follows `protocol.handle_requests`."""
    output = subprocess.check_output(
        command, input=f"{seconds}\n", env=os.environ | variables, text=True
    )
    return {key: value for line in output.splitlines() for key, value in json.loads(line).items()}


def run_launcher(model, seconds, flags):
    command = sys.executable, "-m", "mrgstreams", "run", DIRECTORY / "theano_models.py", model
    with tempfile.TemporaryDirectory() as cache:
        flags = f"floatX=float32,base_compiledir={cache},{flags}"
        variables = {"THEANO_FLAGS": flags, "THEANORC": os.devnull, "MRGSTREAMS_CACHE_DIR": cache}
        return run_worker(command, seconds, **variables)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models.cpu", description=__doc__)
    parser.add_argument("models", nargs="*", choices=MODELS, help="by default, all")
    parser.add_argument("--seconds", type=float, default=3.0, help="of timing for each process")
    options = parser.parse_args()
    torch_command = os.environ.get("TORCH_PYTHON", sys.executable), DIRECTORY / "torch_models.py"
    print("| Model | Step, ms | With `cxx=` | PyTorch | Speedup | First loss, s | PyTorch |")
    print("|---" * 7 + "|")
    for model in options.models or MODELS:
        default, no_compiler = (run_launcher(model, options.seconds, f) for f in ("", "cxx="))
        torch = run_worker([*torch_command, model, "float32"], options.seconds)
        cells = [f"{report['step_ms']:.0f}" for report in (default, no_compiler, torch)]
        cells.append(f"{torch['step_ms'] / default['step_ms']:.2f}")
        cells += [f"{report['first_loss_s']:.1f}" for report in (default, torch)]
        print(f"| {model} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
