"""Compares the splitters with those of scikit-learn 0.19.2, whose test indices are listed here."""

import pytest

from mrgstreams.compat.source.selection import Dialect
from mrgstreams.compat.source.views import import_view

LABELS = [0, 1, 1, 0, 2, 1, 0, 2, 2, 1, 1]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("KFold", (7, 3), [[0, 1, 2], [3, 4], [5, 6]]),
        ("KFold", (7, 3, True, 1), [[1, 2, 6], [0, 4], [3, 5]]),
        ("KFold", (4, 2, False, 1), [[0, 1], [2, 3]]),
        ("LeaveOneOut", (2,), [[0], [1]]),
        ("StratifiedKFold", (LABELS, 3), [[0, 1, 2, 4], [3, 5, 7, 9], [6, 8, 10]]),
        ("StratifiedKFold", (LABELS, 3, True, 1), [[0, 4, 5, 9], [1, 2, 6, 8], [3, 7, 10]]),
        ("ShuffleSplit", (7, 2, 0.3, None, 1), [[6, 2, 1], [2, 3, 4]]),
        ("StratifiedShuffleSplit", (LABELS, 2, 0.3, None, 1), [[4, 9, 2, 0], [0, 8, 5, 10]]),
    ],
)
def test_splits_match_old_scikit_learn(name, arguments, expected):
    module = import_view("sklearn.cross_validation", Dialect.PYTHON2)
    splits = getattr(module, name)(*arguments)
    sample_count = len(LABELS) if arguments[0] is LABELS else arguments[0]
    assert len(splits) == len(expected)
    assert [test.tolist() for _, test in splits] == expected
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(sample_count))
