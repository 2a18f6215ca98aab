"""Reading `THEANO_FLAGS` and `.theanorc`, which must happen before PyTensor is imported."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from configparser import ConfigParser, InterpolationError
from importlib import import_module

from mrgstreams.compat.notices import warn_once

# PyTensor reads these only from its environment, when it is imported.
IMPORT_TIME_FLAGS = (
    "base_compiledir",
    "compiledir",
    "compiledir_format",
    "compile.timeout",
    "compile.wait",
    "cmodule.age_thresh_use",
    "cmodule.preload_cache",
    "scan.allow_output_prealloc",
    "tensor.cmp_sloppy",
)


def read_flags() -> dict[str, str]:
    """Return the user's flags by dotted name. `THEANO_FLAGS` overrides the files."""
    flags = _read_files() | _read_variable()
    return {to_dotted_name(name): value for name, value in flags.items()}


def to_pytensor_name(flag: str) -> str:
    return flag.replace(".", "__")


def to_dotted_name(flag: str) -> str:
    """Convert the spelling of PyTensor and Theano-PyMC, `gcc__cxxflags`, to Theano's."""
    return flag if flag.startswith("_") else flag.replace("__", ".")


def import_pytensor(flags: Mapping[str, str]) -> None:
    """Import PyTensor with those of `flags` that it reads only then."""
    selected = {name: flags[name] for name in IMPORT_TIME_FLAGS if name in flags}
    if selected and "pytensor" in sys.modules:
        warn_once(f"{', '.join(selected)} cannot be set: PyTensor was imported before theano")
    if template := selected.get("compiledir_format"):
        template = template.replace("%(theano_version)", "%(pytensor_version)")
        selected["compiledir_format"] = template.replace("%(device)s", "cpu")
    # PyTensor splits the variable as a shell would, but at commas.
    settings = [
        f"{to_pytensor_name(name)}={json.dumps(value, ensure_ascii=False)}"
        for name, value in selected.items()
    ]
    original = os.environ.get("PYTENSOR_FLAGS")
    os.environ["PYTENSOR_FLAGS"] = ",".join([original or "", *settings])
    try:
        import_module("pytensor")
    finally:
        del os.environ["PYTENSOR_FLAGS"]
        os.environ.update({} if original is None else {"PYTENSOR_FLAGS": original})


def _read_variable() -> dict[str, str]:
    entries = shlex.shlex(os.environ.get("THEANO_FLAGS", ""), posix=True)
    entries.whitespace, entries.whitespace_split = ",", True
    flags = {}
    for entry in filter(str.strip, entries):
        name, has_value, value = entry.partition("=")
        if has_value:
            flags[name.strip()] = value.strip()
        else:
            warn_once(f"{entry.strip()!r} in THEANO_FLAGS has no value, and is ignored")
    return flags


def _get_substitutions() -> dict[str, str]:
    """Return what a value may interpolate, as in `base_compiledir = /scratch/%(USER)s`."""
    return {
        "USER": os.environ.get("USER", os.path.basename(os.path.expanduser("~"))),
        "PID": str(os.getpid()),
        **{name: os.environ.get(name, "") for name in ("LSCRATCH", "TMPDIR", "TEMP", "TMP")},
    }


def _read_files() -> dict[str, str]:
    default = "~/.theanorc;~/.theanorc.txt" if sys.platform == "win32" else "~/.theanorc"
    parser = ConfigParser(inline_comment_prefixes=("#", ";"), strict=False)
    for path in os.environ.get("THEANORC", default).split(os.pathsep):
        # Notepad writes a byte order mark, and an old comment may be in any encoding.
        try:
            with open(
                os.path.expanduser(path), encoding="utf-8-sig", errors="surrogateescape"
            ) as f:
                parser.read_file(f)
        except OSError:
            continue
    flags = {}
    for section in parser.sections():
        for option in parser[section]:
            name = option if section == "global" else f"{section}.{option}"
            name = "floatX" if name == "floatx" else name  # the parser lowercases options
            try:
                flags[name] = parser.get(section, option, vars=_get_substitutions())
            except InterpolationError:
                flags[name] = parser.get(section, option, raw=True)
    return flags
