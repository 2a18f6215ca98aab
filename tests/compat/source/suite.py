"""Builds and runs the differential suite, on a real old interpreter or under the launcher.

`programs.txt` has Python 2 modules. The other files have one case a line: statements and then an
expression, separated by ` ;; `. Each such case runs in a function, where the operators have inline
guards, and at the top level of a module, where they do not. The name of a case that ends with an
exception starts with "! ".
"""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

DIRECTORY = Path(__file__).parent
RECORDING = DIRECTORY / "recorded.json"
RAISES_MARKER = "! "
# The case files of each environment: Python 2.7 with NumPy 1.16, and Python 3.8 with NumPy 1.19.
CASE_FILES = {"python2": ("programs.txt", "python2.txt", "numpy1.txt"), "python3": ("numpy1.txt",)}

_IMPORTS = "import math, operator, os, random, sys\nimport numpy as np\nfrom support import *\n"
_SUPPORT = """
import numpy as np
f32, i8, u8 = (np.array([1, 2, 3], dtype) for dtype in ("float32", "int8", "uint8"))
grid = np.arange(12).reshape(3, 4)
ties = np.random.RandomState(0).randint(5, size=40)

def get_signs(decomposition):
    u, _, vt = decomposition
    return " ".join("".join("+-"[int(x < 0)] for x in row) for row in (u[0], vt[:, 0]))

def describe(value):
    if isinstance(value, (np.ndarray, np.generic)):
        return "%s%r %s" % (value.dtype.name, value.shape, describe(value.tolist()))
    if type(value) in (list, tuple):
        return type(value).__name__ + "(" + ", ".join(describe(item) for item in value) + ")"
    return repr(value).rstrip("L") if isinstance(value, type(2**64)) else repr(value)
"""
_MAIN = """
import sys, warnings
warnings.simplefilter("ignore")
for index in range({count}):
    print("\\n@@@")
    try:
        __import__("case_%d" % index)
    except Exception as error:
        print("raises " + [c for c in type(error).__mro__ if "builtin" in c.__module__
                           or c.__module__ == "exceptions"][0].__name__)
        sys.stderr.write("case_%d: %r\\n" % (index, error))
"""


def read_cases(environment: str) -> dict[str, str]:
    """Return the source of each case's module, by the case's name."""
    cases = {}
    for file_name in CASE_FILES[environment]:
        text = (DIRECTORY / file_name).read_text("utf-8")
        if file_name == "programs.txt":
            _, *parts = re.split(r"^### (.*)\n", text, flags=re.MULTILINE)
            cases |= dict(zip(parts[::2], parts[1::2], strict=True))
            continue
        for line in text.splitlines():
            if line and not line.startswith("#"):
                *statements, expression = line.removeprefix(RAISES_MARKER).split(" ;; ")
                body = [*statements, f"print(describe(({expression})))"]
                function = "def run():\n" + "".join(f"    {each}\n" for each in body) + "run()\n"
                cases[line] = _IMPORTS + function + "\n".join(body) + "\n"
    return cases


def run_cases(
    environment: str, command: Sequence[str], directory: Path, variables: Mapping[str, str]
) -> dict[str, str]:
    """Run the cases of `environment` in one process of `command`, and return each one's output."""
    cases = read_cases(environment)
    for index, source in enumerate(cases.values()):
        (directory / f"case_{index}.py").write_text(f"# coding: utf-8\n{source}", "utf-8")
    (directory / "support.py").write_text(_SUPPORT)
    (directory / "main.py").write_text(_MAIN.format(count=len(cases)))
    process = subprocess.run(
        [*command, "main.py"], cwd=directory, env=variables, capture_output=True, check=False
    )
    (directory / "errors.txt").write_bytes(process.stderr)
    assert process.returncode == 0, process.stderr.decode()
    outputs = process.stdout.decode("utf-8", "backslashreplace").split("\n@@@\n")[1:]
    return dict(zip(cases, outputs, strict=True))
