"""Compiling a module of kernels with NVRTC, and caching the result on disk."""

import hashlib
import os
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from mrgstreams.engine import _kernel, kernel
from mrgstreams.engine.cuda.driver import CudaError

SOURCE_DIRECTORY = Path(__file__).parents[2] / "csrc"
# A fused multiply-add would change bits. NVRTC reads no options from the environment.
OPTIONS = ("--std=c++17", "--fmad=false", "--device-as-default-execution-space")
TAKE_ITEMS = "take_items"  # in place of a distribution, for the kernel that indexes an array

_STANDARD_HEADERS = (b"float.h", b"math.h", b"stdint.h", b"string.h", b"type_traits")
_CHECKSUM_BYTES = 32
_OPERAND_COUNT = 5
_C_TYPES: dict[str | None, str] = {
    **{name: f"{name}_t" for name in kernel.TYPES if "int" in name},
    "bool": "bool",
    "float16": "Float16",
    "bfloat16": "BFloat16",
    "float32": "float",
    "float64": "double",
    None: "ByValue",
}


class ModuleKey(NamedTuple):
    """The compile-time constants of a module, as csrc/cuda/modules.h has them."""

    distribution: str
    dtype: str
    operand_dtypes: tuple[str | None, ...] = ()  # None for a parameter that is passed by value
    has_rows: bool = False
    has_inner_axes: bool = False

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        index, output_type, flags, *operand_types = packed
        name = TAKE_ITEMS if index == _kernel.TAKE_ITEMS else _kernel.DISTRIBUTIONS[index][0]
        dtypes = tuple(None if i == _kernel.BY_VALUE else kernel.TYPES[i] for i in operand_types)
        return cls(name, kernel.TYPES[output_type], dtypes, bool(flags & 1), bool(flags & 2))

    def get_macros(self) -> list[str]:
        dtypes = (*self.operand_dtypes, *[None] * _OPERAND_COUNT)[:_OPERAND_COUNT]
        return [
            f"MRG_DISTRIBUTION={self.distribution}",
            f"MRG_OUTPUT_TYPE={_C_TYPES[self.dtype]}",
            f"MRG_OPERAND_TYPES={','.join(_C_TYPES[dtype] for dtype in dtypes)}",
            f"MRG_HAS_ROWS={self.has_rows:d}",
            *([] if self.has_inner_axes else ["MRG_AXIS_CAPACITY=1"]),
        ]


@cache
def get_family(distribution: str) -> str:
    """Return the stem of the .cu file with the distribution's kernels, or "host" if none has."""
    if distribution == TAKE_ITEMS:
        return _kernel.get_cuda_family(_kernel.TAKE_ITEMS)
    return _kernel.get_cuda_family(kernel.DISTRIBUTIONS[distribution].table_index)


def list_representative_keys() -> Iterator[ModuleKey]:
    """Yield a key for each distribution that has kernels, and one for TAKE_ITEMS."""
    for name, entry in kernel.DISTRIBUTIONS.items():
        if get_family(name) != "host":
            dtypes = tuple(p.dtype if p.core_ndim else None for p in entry.parameters)
            yield ModuleKey(name, entry.dtype, dtypes, has_inner_axes=any(dtypes))
    yield ModuleKey(TAKE_ITEMS, "uint32")


def get_cache_directory() -> Path:
    cache_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("MRGSTREAMS_CACHE_DIR") or Path(cache_home, "mrgstreams"))


def get_cache_path(key: ModuleKey, architecture: str) -> Path:
    """Return the path of the cached cubin, which depends on the sources and NVRTC's version."""
    inputs = repr((key.get_macros(), OPTIONS, architecture, _describe_toolchain()))
    return get_cache_directory() / f"{_compute_checksum(inputs.encode()).hex()[:32]}.kernels"


def load_cubin(key: ModuleKey, architecture: str) -> bytes:
    """Return the machine code of the module from the cache, or else compile and cache it."""
    path = get_cache_path(key, architecture)
    cubin = read_cache_file(path)
    if cubin is None:
        cubin, _ = compile_cubin(key, architecture)
        write_cache_file(path, cubin)
    return cubin


def compile_cubin(key: ModuleKey, architecture: str, *extra_options: str) -> tuple[bytes, str]:
    """Return the machine code of the module for an architecture such as "sm_90", and the log."""
    nvrtc, directory = _import_nvrtc(), SOURCE_DIRECTORY / "cuda"
    source = f'#include "{get_family(key.distribution)}.cu"\n'.encode()
    headers = [b'#include "nvrtc_std.h"\n'] * len(_STANDARD_HEADERS)
    options = [*OPTIONS, *extra_options, f"--gpu-architecture={architecture}", f"-I{directory}"]
    options += [f"-D{macro}" for macro in key.get_macros()]

    program = _call_nvrtc(
        "nvrtcCreateProgram", source, b"module.cu", len(headers), headers, list(_STANDARD_HEADERS)
    )
    try:
        (error,) = nvrtc.nvrtcCompileProgram(program, len(options), list(map(os.fsencode, options)))
        log = _read_output(program, "ProgramLog").decode(errors="replace").rstrip("\0")
        if error:
            raise CudaError(f"NVRTC failed to compile {key} for {architecture}:\n{log}")
        return _read_output(program, "CUBIN"), log
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def read_cache_file(path: Path) -> bytes | None:
    """Return None if the file is missing or damaged. The driver would crash on a truncated one."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _compute_checksum(content) else None


def write_cache_file(path: Path, content: bytes) -> None:
    """A concurrent reader of a partial file sees a wrong checksum, and treats it as missing."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_compute_checksum(content) + content)
    except OSError as error:
        warnings.warn(
            f"the CUDA kernel cache {path.parent} cannot be written ({error.strerror}), so every "
            "process compiles its kernels again; set MRGSTREAMS_CACHE_DIR to a writable directory",
            stacklevel=1,
        )


def _compute_checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@cache
def _describe_toolchain() -> tuple[list[int], bytes]:
    """Return NVRTC's version, and a checksum of the files that a module can include."""
    patterns = ["plan/call.h", "core/*.h", "math/*.h", "distributions/*.h", "cuda/*.h", "cuda/*.cu"]
    paths = sorted(path for pattern in patterns for path in SOURCE_DIRECTORY.glob(pattern))
    _, *version = _import_nvrtc().nvrtcVersion()
    return version, _compute_checksum(b"".join(path.read_bytes() for path in paths))


@cache
def _import_nvrtc() -> ModuleType:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()  # which loads the library
    except (ImportError, RuntimeError) as error:
        raise CudaError(
            f"NVRTC, which compiles the CUDA kernels on first use, could not be loaded ({error}); "
            "run pip install 'mrgstreams[gpu]' for graphs, or 'mrgstreams[cuda]' for arrays"
        ) from error
    return nvrtc


def _call_nvrtc(name: str, *arguments: object) -> Any:
    error, *results = getattr(_import_nvrtc(), name)(*arguments)
    if error:
        raise CudaError(f"NVRTC's {name} failed with {error!r}")
    return results[0] if results else None


def _read_output(program: object, name: str) -> bytes:
    buffer = bytearray(_call_nvrtc(f"nvrtcGet{name}Size", program))
    _call_nvrtc(f"nvrtcGet{name}", program, buffer)
    return bytes(buffer)
