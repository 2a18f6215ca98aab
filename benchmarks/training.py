"""Times the training steps of one Theano program on Theano's C backend and under the launcher.

Set THEANO_PYTHON to the interpreter that tools/install_theano.sh prints. Theano must find a
BLAS.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PROGRAM = Path(__file__).with_name("training_program.py")
MODELS = {"mlp": "MLP", "convnet": "Convolutional net", "lstm": "LSTM"}
SECONDS = 1.5


def run_command(command: list[str], cache: str, threads: int) -> str:
    environment = os.environ | {
        "THEANO_FLAGS": f"floatX=float32,base_compiledir={cache}",
        "THEANORC": os.devnull,
        "OMP_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": str(threads),
    }
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout.strip()


def benchmark_model(model: str, implementations: list[tuple[list[str], str]], threads: int) -> str:
    """Return the table row of `model`. Each (command, cache) runs with a cold and a warm cache."""
    cold, warm = (
        [
            json.loads(run_command([*python, str(PROGRAM), model, str(SECONDS)], cache, threads))
            for python, cache in implementations
        ]
        for _ in range(2)
    )
    np.testing.assert_allclose(cold[1]["losses"], cold[0]["losses"], rtol=1e-5)
    theano_step, launcher_step = (
        min(statistics.median(run["steps"]) for run in runs)
        for runs in zip(cold, warm, strict=True)
    )
    cells = [
        MODELS[model],
        f"{theano_step * 1e3:.1f} ms",
        f"{launcher_step * 1e3:.1f} ms",
        f"{theano_step / launcher_step:.2f}",
    ]
    cells += [" / ".join(f"{run['compile']:.1f} s" for run in runs) for runs in (cold, warm)]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--threads", type=int, default=1, help="for the BLAS of each implementation"
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    theano_python = os.environ.get("THEANO_PYTHON") or sys.exit(__doc__)
    with (
        tempfile.TemporaryDirectory() as theano_cache,
        tempfile.TemporaryDirectory() as launcher_cache,
    ):
        blas_query = [theano_python, "-c", "import theano; print(theano.config.blas.ldflags)"]
        if not (blas := run_command(blas_query, theano_cache, options.threads)):
            sys.exit("Theano finds no BLAS, which would bias the comparison; install OpenBLAS")
        implementations = [
            ([theano_python], theano_cache),
            ([sys.executable, "-m", "mrgstreams", "run"], launcher_cache),
        ]
        print(
            "| Model | Theano's step | Launcher's step | Speedup "
            "| First compile, Theano / launcher | Cached compile, Theano / launcher |\n"
            + "|---" * 6
            + "|"
        )
        for model in options.models:
            print(benchmark_model(model, implementations, options.threads), flush=True)
    print(
        f"\nfloat32, {options.threads} BLAS thread(s), Theano linked with `{blas}`."
        " The losses agree. Each starts with an empty cache, and fills it in this order."
    )


if __name__ == "__main__":
    main()
