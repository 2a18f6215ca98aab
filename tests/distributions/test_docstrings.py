"""Each method's docstring lists its parameters, and has an example that passes as a doctest."""

import doctest
import inspect
import pydoc

import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS

METHODS = sorted({distribution.method for distribution in DISTRIBUTIONS.values()})


@pytest.mark.parametrize("method", METHODS)
def test_docstring_example_passes(method):
    text, report = inspect.getdoc(getattr(mrg.Generator, method)), []
    test = doctest.DocTestParser().get_doctest(text, {"Generator": mrg.Generator}, method, None, 0)
    assert any(f".{method}(" in example.source for example in test.examples)
    assert not doctest.DocTestRunner(verbose=False).run(test, out=report.append).failed, report


@pytest.mark.parametrize("method", METHODS)
def test_docstring_describes_every_parameter(method):
    function = getattr(mrg.Generator, method)
    listed = {name for line in inspect.getdoc(function).splitlines() for name in line.split(", ")}
    assert set(inspect.signature(function).parameters) - {"self"} <= listed


@pytest.mark.parametrize("method", METHODS)
def test_help_shows_options_in_signature(method):
    text = pydoc.render_doc(getattr(mrg.Generator(0), method), renderer=pydoc.plaintext)
    assert all(f"{option}=None" in text for option in ("dtype", "out", "rows"))
