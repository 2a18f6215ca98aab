import os
import py_compile
import subprocess
import sys

import pytest

from tests.compat.conftest import ON_PYTHON, ROOT

PROGRAM = """
import multiprocessing, os, subprocess, sys, threading
from collections import Iterable
import sibling, in_working_directory

def get_float_type(_):
    import numpy, theano
    return theano.config.floatX, numpy.int(1)

if __name__ == "__main__":
    os.environ["THEANO_FLAGS"] += ",floatX=float32"
    import numpy as np
    print(sys.argv[1:], os.path.isabs(__file__))
    thread = threading.Thread(target=lambda: print([np.float64(np.float(1))]))
    thread.start()
    thread.join()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(get_float_type, [0]), flush=True)
    subprocess.run([sys.executable, "-c", "import numpy, sys; print(numpy.int, sys.customized)"])
    subprocess.run([sys.executable, "code/child.py"])
    sys.exit(3)
"""


def test_script_and_child_processes_get_legacy_environment(launch, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "train.py").write_text(PROGRAM)
    (tmp_path / "code" / "sibling.py").touch()
    (tmp_path / "code" / "child.py").write_text("import sibling, in_working_directory; print(1)")
    (tmp_path / "in_working_directory.py").touch()
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import sys; sys.customized = True")
    process = launch(
        *("code/train.py", "-h", "--", "-m", "--python2"),
        THEANO_FLAGS=ON_PYTHON,
        PYTHONPATH=os.pathsep.join(["", str(ROOT), str(tmp_path / "site")]),
    )
    assert (process.returncode, process.stderr) == (3, "")
    assert process.stdout.splitlines() == [
        "['-h', '--', '-m', '--python2'] True",
        "[1.0]",
        "[('float32', 1)]",
        "<class 'int'> True",
        "1",
    ]


UNGUARDED_WORKER = """
import multiprocessing
state = []
state.append(5)
worker = multiprocessing.Process(target=lambda: print(state))
worker.start()
worker.join()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the default is fork only on Linux")
def test_worker_is_forked_unless_program_selects_start_method(launch, tmp_path):
    (tmp_path / "train.py").write_text(
        "import multiprocessing, os, sys\n"
        "if os.fork() == 0:\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    sys.exit(print(multiprocessing.get_start_method()))\n"
        "os.wait()" + UNGUARDED_WORKER
    )
    process = launch("train.py")
    assert (process.stdout, process.stderr) == ("spawn\n[5]\n", "")


PICKLES_AT_EXIT = """
import atexit, pickle, sys
class Model: pass
atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Model()))), sys.argv[1:]))
"""


@pytest.mark.parametrize("program", ["train/__main__.py", "-m train", "train", "train.pyc"])
def test_program_remains_main_module_until_exit(launch, tmp_path, program):
    (tmp_path / "train").mkdir()
    (tmp_path / "train" / "__main__.py").write_text(PICKLES_AT_EXIT)
    py_compile.compile(tmp_path / "train" / "__main__.py", tmp_path / "train.pyc")
    process = launch(*program.split(), "--epochs", "2")
    assert (process.stdout, process.stderr) == ("<class '__main__.Model'> ['--epochs', '2']\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python2"], "required: SCRIPT"),
        (["absent.py"], "no file 'absent.py'"),
        (["-m", "absent"], "No module named absent"),
    ],
)
def test_missing_program_is_reported(launch, arguments, message):
    process = launch(*arguments)
    assert process.returncode != 0
    assert message in process.stderr and "Traceback" not in process.stderr


def test_interpreter_of_another_environment_is_not_configured(launch, tmp_path):
    (tmp_path / "parent.py").write_text(
        "import os, subprocess, sys\n"
        "os.environ['MRGSTREAMS_COMPAT_PREFIX'] = 'elsewhere'\n"
        "subprocess.run([sys.executable, '-c', 'import sys; print(\"mrgstreams\" in sys.modules)'])"
    )
    assert launch("parent.py").stdout == "False\n"


def test_import_has_no_side_effects():
    check = """
import builtins, importlib.util, pytensor, pytensor.tensor as pt
def get_state():
    return dict(vars(pt.TensorVariable)), pytensor.config.cast_policy, dir(builtins)
before = get_state()
import mrgstreams.compat, mrgstreams.cli, mrgstreams.streams
assert before == get_state()
assert importlib.util.find_spec("theano") is None
"""
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)
