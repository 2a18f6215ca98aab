"""Random draws from a build with sanitizers."""

import runpy
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.helpers import ROOT, run_python

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="LD_PRELOAD")]

SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
ROUNDS = 1500


def test_kernel_passes_asan_and_ubsan(tmp_path):
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    package = shutil.copytree(ROOT / "mrgstreams", tmp_path / "mrgstreams", ignore=ignored)
    build = runpy.run_path(ROOT / "setup.py")
    includes = [sysconfig.get_path("include"), *build["kernel"].include_dirs]
    # Every backend has the same source, and -O0 keeps every memory access.
    flags = [*build["FLAGS"], *SANITIZERS, "-O0", "-DMRG_TARGET=baseline", "-DMRG_BASELINE_ONLY"]
    flags += ["-shared", "-fPIC", *(f"-I{directory}" for directory in includes)]
    sources = (ROOT / build["SOURCES"]).rglob("*.cpp")
    subprocess.run(["g++", *flags, *sources, "-o", package / "engine/_kernel.so"], check=True)

    runtime = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    fuzz = ("-P", ROOT / "tests/fuzz.py", ROUNDS)
    checked = run_python(
        *fuzz, PYTHONPATH=str(tmp_path), LD_PRELOAD=runtime, ASAN_OPTIONS="detect_leaks=0"
    )
    module_path, *outcomes = checked.stdout.splitlines()
    assert module_path.startswith(str(package)) and not checked.stderr
    assert outcomes == run_python(*fuzz).stdout.splitlines()[1:]
    assert sum(line.endswith("Error") for line in outcomes) < ROUNDS / 2
