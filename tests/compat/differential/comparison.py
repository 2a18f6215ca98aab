"""Compares two observations of one expression."""

import gzip
import json
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).parents[2] / "data" / "theano-interface.json.gz"
TOLERANCES = {"float16": 2e-3, "float32": 2e-5, "complex64": 2e-5}


def load_answers():
    return json.loads(gzip.decompress(ANSWERS.read_bytes()))


def find_differences(expected, actual, floatX):
    """Return a message for each difference. A gradient that Theano lacked is not compared."""
    if "error" in expected:
        is_caught = expected["error"][0] in actual.get("error", ())
        return [] if is_caught else [f"{expected['error'][0]} became {actual}"]
    if "error" in actual:
        return [f"{actual['error'][0]}: {actual['message']}"]
    if "python" in expected:
        is_close = _are_close(
            expected["python"], actual.get("python"), TOLERANCES.get(floatX, 1e-12)
        )
        return [] if is_close else [f"{expected['python']} became {actual.get('python', actual)}"]
    differences = []
    narrowest_dtype = min((part["dtype"][0] for part in expected.get("outputs", [])), default=None)
    for kind in ("outputs", "gradients"):
        if kind in expected and len(expected[kind]) != len(actual.get(kind, ())):
            return [
                *differences,
                f"{len(expected[kind])} {kind} became {actual.get('no gradient', actual)}",
            ]
        for expected_part, actual_part in zip(
            expected.get(kind, ()), actual.get(kind, ()), strict=False
        ):
            tolerance = max(
                TOLERANCES.get(dtype, 1e-12)
                for dtype in (expected_part["dtype"][0], narrowest_dtype)
            )
            differences += [
                f"{kind} {field} {expected_part[field]} became {actual_part[field]}"
                for field in expected_part
                if not _are_close(expected_part[field], actual_part[field], tolerance)
            ]
    return differences


def _are_close(expected, actual, tolerance):
    if isinstance(expected, dict) and isinstance(actual, dict):
        return _are_close(sorted(expected.items()), sorted(actual.items()), tolerance)
    if isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        pairs = zip(expected, actual, strict=False)
        return len(expected) == len(actual) and all(_are_close(*pair, tolerance) for pair in pairs)
    if isinstance(expected, float) and isinstance(actual, float):
        return np.isclose(actual, expected, tolerance, tolerance, equal_nan=True)
    return expected == actual
