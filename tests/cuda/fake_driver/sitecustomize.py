"""Replaces NVRTC with g++, which makes a shared library that the fake driver loads.

build.sh copies this file. With its directory on PYTHONPATH, Python runs it at start-up.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType, SimpleNamespace

DIRECTORY = Path(__file__).parent
FLAGS = (DIRECTORY / "flags").read_text().split()


def create_program(source, *headers):
    return 0, SimpleNamespace(source=source, log=b"", cubin=b"")


def compile_program(program, option_count, options):
    flags = [os.fsdecode(option) for option in options if option[:2] in (b"-I", b"-D")]
    is_exact = b"--fmad=false" in options
    if not is_exact:
        flags += ["-O2", "-ffp-contract=fast"]
    # A declaration that comes first disables the precompiled header, which is for other flags.
    source = b"" if is_exact else b"extern int unused;\n"
    source += b'#include "device.h"\n' + program.source + b"FAKE_MODULE(mrg::cuda::KernelParams)\n"
    with tempfile.NamedTemporaryFile() as library:
        command = ["g++", *FLAGS, f"-I{DIRECTORY}", *flags, "-shared", "-o", library.name]
        result = subprocess.run([*command, "-xc++", "-"], input=source, capture_output=True)
        program.log = result.stderr
        program.cubin = b"" if result.returncode else Path(library.name).read_bytes()
    return (result.returncode,)


def copy_output(output, buffer):
    buffer[:] = output
    return (0,)


nvrtc = sys.modules["cuda.bindings.nvrtc"] = ModuleType("cuda.bindings.nvrtc")
nvrtc.is_fake = True
nvrtc.nvrtcVersion = lambda: (0, 0, 0)
nvrtc.nvrtcCreateProgram = create_program
nvrtc.nvrtcCompileProgram = compile_program
nvrtc.nvrtcDestroyProgram = lambda program: (0,)
nvrtc.nvrtcGetProgramLogSize = lambda program: (0, len(program.log))
nvrtc.nvrtcGetProgramLog = lambda program, buffer: copy_output(program.log, buffer)
nvrtc.nvrtcGetCUBINSize = lambda program: (0, len(program.cubin))
nvrtc.nvrtcGetCUBIN = lambda program, buffer: copy_output(program.cubin, buffer)
