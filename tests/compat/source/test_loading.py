"""Which modules are translated, and how errors, the cache and the frontends behave."""

import json
import pickle

import pytest

from mrgstreams.compat.source import compiler
from mrgstreams.compat.source.hints import PYTHON2_HINT, is_typical_of_python2
from mrgstreams.compat.source.selection import Dialect, select_dialect
from tests.compat.conftest import ON_PYTHON, ROOT
from tests.helpers import run_python


def write_files(directory, sources):
    for name, source in sources.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(source)


def test_dialect_depends_on_location_and_imports(tmp_path):
    write_files(
        tmp_path,
        {
            "site-packages/modern/__init__.py": "# import theano",
            "site-packages/modern/tests/test_backends.py": "import theano",
            "site-packages/layers/__init__.py": "",
            "site-packages/layers/dense.py": "def f():\n    from theano import tensor",
            "site-packages/old/__init__.py": "import numpy, theano",
            "site-packages/old/main.py": "try: pass\nexcept ValueError, error: pass",
            "target/pandas/__init__.py": "",
            "target/pandas-3.0.dist-info/METADATA": "",
        },
    )
    expected = {
        ("model", "model.py"): Dialect.PYTHON2,
        ("pytensor.tensor", "checkout/pytensor/tensor/__init__.py"): None,
        ("mrgstreams.key", ROOT / "mrgstreams/key.py"): None,
        ("json", json.__file__): None,
        ("modern", "site-packages/modern/__init__.py"): None,
        ("pandas", "target/pandas/__init__.py"): None,
        ("layers", "site-packages/layers/__init__.py"): Dialect.PYTHON3,
        ("old", "site-packages/old/__init__.py"): Dialect.PYTHON2,
    }
    actual = {
        (name, path): select_dialect(name, str(tmp_path / path), Dialect.PYTHON2)
        for name, path in expected
    }
    assert actual == expected


PROBE = """
import pickle, random, numpy as np
random.random()
def probe():
    return (7 / 2, (np.ones(1, "f4") / np.sqrt(2)).dtype.name, hasattr(np, "float"),
            np.eye(2)[[[0], [1]]].ndim, random.Random(0).randint(0, 1000))
"""
# Of the two draws on import, only the local one advances the sequence that the program sees.
MAIN = """
import random
random.seed(0)
import installed, local, python3_only, theano.tensor as T
print installed.probe()
print local.probe(), random.random()
n = T.iscalar()
print python3_only.half, (n / 2).eval({n: 7}), (n / 2.).eval({n: 7})
def fail((a, b)):
    print a / b
fail((1, 0))
"""


def test_python2_program_runs_beside_unchanged_library(launch, tmp_path):
    sources = {"site-packages/installed.py": PROBE, "local.py": PROBE, "main.py": MAIN}
    write_files(tmp_path, sources | {"python3_only.py": "half = (one := 1) / 2; print(end='')"})
    path = f"{ROOT}:{tmp_path / 'site-packages'}"
    process = launch("--python2", "main.py", PYTHONPATH=path, THEANO_FLAGS=ON_PYTHON)
    assert process.stdout.splitlines() == [
        "(3.5, 'float64', False, 3, 864)",
        "(3, 'float32', True, 1, 845) 0.75795440294",
        "0.5 3 3.5",
    ]
    *traceback, message = (line for line in process.stderr.splitlines() if line.strip(" ~^"))
    assert traceback[1:] == [
        f'  File "{tmp_path / "main.py"}", line 11, in <module>',
        "    fail((1, 0))",
        f'  File "{tmp_path / "main.py"}", line 10, in fail',
        "    print a / b",
    ]
    assert message.startswith("ZeroDivisionError")


def test_python2_failure_ends_with_hint(launch, tmp_path):
    write_files(tmp_path, {"main.py": "import model", "model.py": "print 1"})
    assert launch("main.py").stderr.splitlines()[-1] == PYTHON2_HINT


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("xrange(1)", True),
        ("import cPickle", True),
        ("import urllib2", True),
        ("import sibling", True),
        ("from itertools import izip", True),
        ("import sys; sys.maxint", True),
        ("{}.iteritems()", True),
        ("{}.keys()[0]", True),
        ("map(abs, []) + []", True),
        ("range(3 / 2)", True),
        ("None < 1", True),
        ("try: 1 / 0\nexcept ValueError, error: pass", True),
        ("misspelled", False),
        ("import absent", False),
        ("[].absent", False),
        ("1 + ''", False),
        ("def (", False),
    ],
)
def test_failure_is_classified(source, expected, tmp_path):
    write_files(tmp_path, {"module.py": source, "sibling.py": ""})
    with pytest.raises(Exception, match=r".") as caught:
        exec(compile(source, str(tmp_path / "module.py"), "exec"), {})
    assert is_typical_of_python2(caught.value) == expected


@pytest.mark.parametrize("line", ["True = 1", "print 1 +", "x = '\\x'", "  print 2", "x = (1,"])
def test_untranslatable_source_raises_with_location(line):
    with pytest.raises(SyntaxError) as caught:
        compiler.translate_source(f"print 1\n{line}".encode(), "model.py", Dialect.PYTHON2)
    assert (caught.value.filename, caught.value.lineno) == ("model.py", 2)


@pytest.mark.parametrize(
    "source",
    [
        "# coding: utf-8\r\nif 1:\r\n\tprint \\\r\n u'é'\r\n".encode(),
        "if 1:\r\tprint u'é'".encode(),
        "print u'é'".encode("utf-8-sig"),
        "#!/usr/bin/python\n# é -*- coding: latin-1 -*-\nprint u'é'".encode("latin1"),
        b"# \xe9\n\x0c\nprint u'\\xe9'  # \xff\n  ",
    ],
    ids=["crlf", "cr", "bom", "coding_line", "undeclared_comment"],
)
def test_source_encoding_is_decoded(source):
    code = compiler.translate_source(source, "model.py", Dialect.PYTHON2).code
    assert "é" in code.co_consts


@pytest.mark.parametrize("dialect", Dialect)
def test_long_expression_does_not_exceed_recursion_limit(dialect):
    source = "def total(f):\n    return " + " + ".join(["f(1)"] * 300)
    assert "total" in compiler.translate_source(source, "model.py", dialect).code.co_names


def test_cached_bytecode_is_reused_until_source_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    path = tmp_path / "model.py"
    path.write_text("a = 0777")
    first = compiler.translate_file(str(path), Dialect.PYTHON2)
    with monkeypatch.context() as patch:
        patch.delattr(compiler, "translate_source")
        assert compiler.translate_file(str(path), Dialect.PYTHON2) == first
    path.write_text("a = 0776")
    assert 0o776 in compiler.translate_file(str(path), Dialect.PYTHON2).code.co_consts


NOTEBOOK = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in [
    "from mrgstreams import compat; compat.install(python2=True); import numpy; print(numpy.int)",
    "import numpy as np\\nn = 7\\nprint n / 2, range(2), (np.ones(1, 'f4') / np.sqrt(2)).dtype",
    "from __future__ import division",
    "print n / 2",
]:
    shell.run_cell(cell).raise_error()
"""


def test_notebook_cells_are_translated(tmp_path):
    pytest.importorskip("IPython")
    process = run_python("-c", NOTEBOOK, IPYTHONDIR=str(tmp_path))
    assert process.stdout.splitlines() == ["<class 'int'>", "3 [0, 1] float32", "3.5"]


def test_pytest_modules_are_translated_and_keep_assertion_messages(launch, tmp_path):
    source = (
        "\n\nimport numpy\ndef test():\n    print 'a'\n    n = numpy.int(7)\n    assert n / 2 == 4"
    )
    write_files(tmp_path, {"test_model.py": source})
    process = launch("--python2", "-m", "pytest", "-q", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "assert (7 / 2) == 4" in process.stdout and "1 failed" in process.stdout


COMPILED_AND_PICKLED = """
import math, pickle, cloudpickle, numba, numpy as np

@numba.njit
def compute(values):
    return np.maximum(values[0] * 2, math.sqrt(4.0))

def scale(values):
    return (values / np.sqrt(np.float(2))).dtype

print(compute(np.array([3.0])), pickle.loads(cloudpickle.dumps(scale))(np.ones(1, "f4")))
with open("array.pkl", "rb") as file:
    print(pickle.load(file))
"""


def test_python3_program_uses_numba_cloudpickle_and_python2_pickle(launch, tmp_path):
    write_files(tmp_path, {"main.py": COMPILED_AND_PICKLED})
    # np.float32(1) from Python 2, whose data is a string with a byte above 127.
    data = (
        b"\x80\x02cnumpy.core.multiarray\nscalar\ncnumpy\ndtype\nU\x02f4K\x00K\x01\x87R"
        b"(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tbU\x04\x00\x00\x80?\x86R."
    )
    with pytest.raises(UnicodeDecodeError):
        pickle.loads(data)
    (tmp_path / "array.pkl").write_bytes(data)
    process = launch("main.py")
    assert (process.stdout, process.stderr) == ("6.0 float32\n1.0\n", "")
