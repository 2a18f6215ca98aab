"""Compares the launcher with the recorded output of Python 2.7 and NumPy 1."""

import json
import os
import sys

import pytest

from tests.compat.source import suite
from tests.helpers import ROOT


def test_only_marked_cases_raise_in_recording():
    """A mistake in a case would raise on both sides, and compare equal."""
    for outputs in json.loads(suite.RECORDING.read_text()).values():
        for name, output in outputs.items():
            assert ("raises " in output) == name.startswith(suite.RAISES_MARKER), name


@pytest.mark.parametrize(("environment", "options"), [("python2", ["--python2"]), ("python3", [])])
def test_output_matches_recording(environment, options, tmp_path):
    expected = json.loads(suite.RECORDING.read_text())[environment]
    command = [sys.executable, "-m", "mrgstreams", "run", *options]
    actual = suite.run_cases(environment, command, tmp_path, os.environ | {"PYTHONPATH": str(ROOT)})
    assert actual.keys() == expected.keys(), "run tools/record_legacy_source.py"
    mismatches = [
        f"case_{index}: {name}\nexpected: {expected[name]}\nactual:   {actual[name]}"
        for index, name in enumerate(expected)
        if actual[name] != expected[name]
    ]
    assert not mismatches, "\n".join([*mismatches, f"see {tmp_path / 'errors.txt'}"])
