"""What is installed here, and whether it gives the right numbers."""

import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version

import mrgstreams
from mrgstreams.cli import known_answers
from mrgstreams.engine import cuda, kernel
from mrgstreams.engine.cuda import compiler
from mrgstreams.generator import Generator


def run() -> int:
    """Check the known answers on each instruction set and on cuda:0. Return the exit status."""
    print(f"mrgstreams {mrgstreams.__version__}, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "pytensor", "numba")))
    print(f"instruction set: {kernel.INSTRUCTION_SETS[-1]}")
    print(f"threads: {kernel.get_default_thread_count()}")
    verdicts = []
    for name in kernel.INSTRUCTION_SETS:  # ends with the default
        kernel.configure(name)
        verdicts.append(_verify_known_answers(name, "cpu"))
    try:
        runtime = cuda.open_gpu(0).runtime
    except cuda.CudaError as error:
        print(f"GPU: not usable: {error}")
    else:
        print(f"GPU: {runtime.name} ({runtime.architecture})")
        verdicts.append(_verify_known_answers("cuda", "cuda"))
    return 0 if all(verdicts) else 1


def compile_kernels(architectures: Sequence[str]) -> int:
    """Compile a module of every distribution for each architecture. Return the exit status."""
    keys = list(compiler.list_representative_keys())
    for architecture in architectures:
        try:
            with ThreadPoolExecutor(kernel.get_default_thread_count()) as executor:
                # On an error, `map` cancels the modules that have not started.
                list(executor.map(partial(compiler.compile_cubin, architecture=architecture), keys))
        except cuda.CudaError as error:
            print(error)
            return 1
        print(f"{architecture}: compiled all {len(keys)} modules")
    return 0


def _verify_known_answers(label: str, device: str) -> bool:
    digests, failures = known_answers.load_digests(), []
    for case, expected in digests.items():
        try:
            sample = known_answers.draw_case(Generator(known_answers.SEED, device), case)
        except cuda.CudaError as error:
            failures.append(f"{case} ({error})")
        else:
            failures += [] if known_answers.compute_digest(sample) == expected else [case]
    verdict = f"WRONG: {'; '.join(failures)}" if failures else f"all {len(digests)} right"
    print(f"known answers, {label}: {verdict}")
    return not failures
