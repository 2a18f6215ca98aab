import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytensor
import pytest

from mrgstreams import compat
from mrgstreams.compat import aliases, notices, patches

ROOT = Path(__file__).parents[2]
ON_PYTHON = "mode=FAST_COMPILE,cxx="


@pytest.fixture(scope="module")
def theano():
    """The `theano` package, on the Python linker. Its global changes are undone afterwards."""
    names = ("floatX", "cast_policy", "mode", "linker", "cxx")
    flags = {name: getattr(pytensor.config, name) for name in names}
    changed = {**patches.PATCHES, **aliases.REMOVED}
    before = {owner: dict(vars(owner)) for owner in changed}
    with pytest.MonkeyPatch.context() as patch, pytensor.config.change_flags(**flags):
        patch.setattr(sys, "meta_path", list(sys.meta_path))
        patch.setattr(sys, "path_hooks", list(sys.path_hooks))
        patch.setattr(np, "__getattr__", np.__getattr__)
        patch.setattr(sys, "__excepthook__", sys.__excepthook__)
        patch.setattr(sys, "excepthook", sys.excepthook)
        patch.setattr(aliases, "restore_defaults", lambda: np.set_printoptions(legacy="1.25"))
        with np.printoptions():
            with mock.patch.dict(os.environ, THEANORC=os.devnull, THEANO_FLAGS=ON_PYTHON):
                compat.install()
                import theano
            yield theano
    for name in [name for name in sys.modules if name.split(".")[0] == "theano"]:
        del sys.modules[name]
    for owner, names in changed.items():
        for name in names:
            if name in before[owner]:
                setattr(owner, name, before[owner][name])
            else:
                delattr(owner, name)


@pytest.fixture(autouse=True)
def reset_emitted_warnings():
    notices.emitted_messages.clear()


@pytest.fixture
def launch(tmp_path):
    """Runs `python -m mrgstreams run` in an empty home directory."""

    def launch(*arguments, **variables):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("THEANO")}
        environment |= {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT), **variables}
        command = [sys.executable, "-m", "mrgstreams", "run", *map(str, arguments)]
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )

    return launch
