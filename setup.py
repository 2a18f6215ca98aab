"""Describes the C++ extension. Everything else is in setup.cfg."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax.ffi
import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("mrgstreams/csrc")
BACKEND = SOURCES / "cpu" / "backend.cpp"

FLAGS = [
    "-std=c++17",
    "-O3",
    "-g0",
    "-pthread",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",  # buffers hold runs of any type
    "-ffp-contract=off",  # a fused multiply-add would change bits between processors
    # These three let loops vectorize, and change no value.
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-wrapv",
    # These three leave no need for the C++ run-time library.
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
]

# The backend is compiled once for each of these.
INSTRUCTION_SETS = {
    "baseline": [],
    "avx2": ["-mavx2", "-mfma"],
    "avx512": [
        *("-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"),
        "-mprefer-vector-width=512",
    ],
}


def get_backend_flags(platform: str) -> dict[str, list[str]]:
    """Return the compiler flags of each backend that `platform` has."""
    names = INSTRUCTION_SETS if platform.endswith(("x86_64", "amd64")) else ["baseline"]
    return {name: [*INSTRUCTION_SETS[name], f"-DMRG_TARGET={name}"] for name in names}


class BuildBackends(build_ext):
    def build_extension(self, extension: Extension) -> None:
        backend_flags = get_backend_flags(sysconfig.get_platform())

        def compile_backend(name: str) -> list[str]:
            flags = [*FLAGS, *backend_flags[name]]
            directory = os.path.join(self.build_temp, name)
            return self.compiler.compile([str(BACKEND)], directory, extra_postargs=flags)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            built = pool.map(compile_backend, backend_flags)
        extension.extra_objects = [path for paths in built for path in paths]
        super().build_extension(extension)


kernel = Extension(
    "mrgstreams.engine._kernel",
    sources=sorted(str(path) for path in SOURCES.rglob("*.cpp") if path != BACKEND),
    depends=[str(BACKEND), *sorted(map(str, SOURCES.rglob("*.h")))],
    include_dirs=[np.get_include(), jax.ffi.include_dir()],
    libraries=["m"],
    language="c",  # for the linker, which would otherwise add the C++ run-time library
    extra_compile_args=FLAGS,
    extra_link_args=["-pthread"],
)

if __name__ == "__main__":  # tools/wheels.py imports the rest
    setup(ext_modules=[kernel], cmdclass={"build_ext": BuildBackends})
