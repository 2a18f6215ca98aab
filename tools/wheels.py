"""Writes the source archive and one stable-ABI wheel for each platform to dist/.

`python -m tools.wheels [PLATFORM ...]`, on Linux. Zig's Clang compiles for every platform, and its
cache keeps the objects. The flags and the list of sources are those of setup.py.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from setup import BACKEND, FLAGS, get_backend_flags, kernel

ABI = "cp315-abi3"
LIMITED_API = "-DPy_LIMITED_API=0x030F0000"
NUMPY = "numpy==2.5.5"  # for its headers, which differ by platform
BUILD = Path("build/wheels")
DIST = Path("dist")


class Platform(NamedTuple):
    tag: str
    target: str  # Zig's name for it
    link_flags: tuple[str, ...] = ()
    module: str = "_kernel.abi3.so"


_DYNAMIC_LOOKUP = ("-undefined", "dynamic_lookup")
PLATFORMS = {
    "linux-x86_64": Platform("manylinux_2_17_x86_64", "x86_64-linux-gnu.2.17"),
    "linux-aarch64": Platform("manylinux_2_17_aarch64", "aarch64-linux-gnu.2.17"),
    "windows": Platform("win_amd64", "x86_64-windows-gnu", module="_kernel.pyd"),
    "macos-arm64": Platform("macosx_11_0_arm64", "aarch64-macos.11.0", _DYNAMIC_LOOKUP),
    "macos-x86_64": Platform("macosx_11_0_x86_64", "x86_64-macos.11.0", _DYNAMIC_LOOKUP),
}


def run_module(module: str, *arguments: object, cwd: Path | None = None) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True, cwd=cwd)


def collect_headers(platform: Platform, directory: Path) -> list[Path]:
    """Return the include directories of Python, of NumPy for `platform`, and of XLA."""
    shutil.copytree(sysconfig.get_path("include"), directory / "python", dirs_exist_ok=True)
    shutil.copy2("tools/pyconfig.h", directory / "python")
    if not (directory / "numpy").exists():
        options = ["--platform", platform.tag, "--python-version=3.15", "--only-binary=:all:"]
        options += ["--platform", platform.tag.replace("manylinux_2_17", "manylinux_2_28")]
        with tempfile.TemporaryDirectory() as downloads:
            run_module("pip", "download", "-q", *options, "--dest", downloads, NUMPY)
            with zipfile.ZipFile(next(Path(downloads).iterdir())) as wheel:
                wheel.extractall(
                    directory, [name for name in wheel.namelist() if "/include/" in name]
                )
    return [directory / "python", directory / "numpy/_core/include", Path(kernel.include_dirs[-1])]


def compile_objects(platform: Platform, directory: Path) -> list[Path]:
    includes = [LIMITED_API, *(f"-I{path}" for path in collect_headers(platform, directory))]
    arguments = {name: [BACKEND, *flags] for name, flags in get_backend_flags(platform.tag).items()}
    arguments |= {
        "-".join(Path(source).parts[-2:]): [source, *includes] for source in kernel.sources
    }
    if platform.target.startswith("x86_64") and "windows" not in platform.target:
        # Zig would link its own fma for the baseline backend, and that can round wrongly.
        arguments["cpu-fma.cpp"].append("-DMRG_SUPPLIES_FMA")
    # Clang would warn of each loop that is not meant to vectorize.
    flags = ["-target", platform.target, *FLAGS, "-Wno-pass-failed"]

    def compile_object(name: str) -> Path:
        object_path = directory / f"{name}.o"
        run_module("ziglang", "c++", *flags, "-c", *arguments[name], "-o", object_path)
        return object_path

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_object, arguments))


def create_import_library(objects: list[Path], directory: Path) -> Path:
    """Return a library that resolves the Python symbols of `objects` to python3.dll."""
    symbols = {
        name for path in objects for name in re.findall(rb"__imp_(_?Py\w+)", path.read_bytes())
    }
    exports, library = directory / "python3.def", directory / "python3.lib"
    exports.write_bytes(b"\n".join([b"LIBRARY python3.dll", b"EXPORTS", *sorted(symbols), b""]))
    run_module("ziglang", "dlltool", "-m", "i386:x86-64", "-d", exports, "-l", library)
    return library


def link_extension(platform: Platform) -> Path:
    directory = BUILD / platform.tag
    inputs = compile_objects(platform, directory)
    if "windows" in platform.target:
        inputs.append(create_import_library(inputs, directory))
    # As C, so that the C++ run-time library stays out.
    flags = ["-target", platform.target, "-shared", "-O2", "-s", "-pthread", *platform.link_flags]
    run_module("ziglang", "cc", *flags, *inputs, "-o", directory / platform.module)
    return directory / platform.module


def unpack_common_files(work_directory: Path) -> Path:
    """Write the source archive to dist/, and return an unpacked wheel with no extension."""
    run_module("build", "--quiet", "--no-isolation", "--sdist", "--outdir", work_directory)
    with tarfile.open(shutil.copy(next(work_directory.glob("*.tar.gz")), DIST)) as archive:
        archive.extractall(work_directory / "source", filter="data")
    (source,) = (work_directory / "source").iterdir()
    (source / "setup.py").unlink()
    run_module(
        "build", "--quiet", "--no-isolation", "--wheel", "--outdir", work_directory, cwd=source
    )
    with zipfile.ZipFile(next(work_directory.glob("*.whl"))) as wheel:
        wheel.extractall(work_directory / "common")
    return work_directory / "common"


def pack_wheel(platform: Platform, common: Path) -> None:
    tree = shutil.copytree(common, common.with_name(platform.tag))
    shutil.copy(link_extension(platform), tree / "mrgstreams/engine")
    (metadata,) = tree.glob("*.dist-info/WHEEL")
    text = metadata.read_text().replace("Root-Is-Purelib: true", "Root-Is-Purelib: false")
    metadata.write_text(text.replace("py3-none-any", f"{ABI}-{platform.tag}"))
    run_module("wheel", "pack", tree, "--dest-dir", DIST)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run wheels")
    parser.add_argument("names", nargs="*", metavar="PLATFORM", help=", ".join(PLATFORMS))
    names = parser.parse_args().names or list(PLATFORMS)
    if unknown := [name for name in names if name not in PLATFORMS]:
        parser.error(f"there is no platform {unknown[0]!r}; choose from {', '.join(PLATFORMS)}")
    DIST.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work_directory:
        common = unpack_common_files(Path(work_directory))
        for name in names:
            pack_wheel(PLATFORMS[name], common)


if __name__ == "__main__":
    main()
