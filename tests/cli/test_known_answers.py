"""The numbers are a stored format: every backend gives the recorded digests."""

import json

import pytest

import mrgstreams as mrg
from mrgstreams.cli import known_answers
from mrgstreams.engine import kernel
from tests.distribution_cases import DISTRIBUTIONS
from tests.helpers import evaluate
from tools.record_known_answers import compute_digests, record_digests


@pytest.mark.parametrize("instruction_set", kernel.INSTRUCTION_SETS)
def test_digests_match_on_every_instruction_set(instruction_set):
    kernel.configure(instruction_set)
    assert compute_digests() == known_answers.load_digests()


@pytest.mark.parametrize("mode", ["NUMBA", "CVM", "FAST_COMPILE", "JAX"])
def test_digests_match_on_every_linker(mode):
    cases = [case for case in known_answers.CASES if mode != "NUMBA" or " float16" not in case]
    samples = evaluate(
        [known_answers.draw_case(mrg.Key(known_answers.SEED), c) for c in cases], mode
    )
    digests = dict(zip(cases, map(known_answers.compute_digest, samples), strict=True))
    assert digests == {case: known_answers.load_digests()[case] for case in cases}


def test_every_elementwise_distribution_has_a_known_answer():
    pinned = {method for method, _ in known_answers.CASES.values()}
    assert {
        distribution.method for distribution in DISTRIBUTIONS.values() if distribution.supports_rows
    } <= pinned


@pytest.fixture
def path(tmp_path):
    (tmp_path / "answers.json").write_text('{"old": "1"}')
    return tmp_path / "answers.json"


@pytest.mark.parametrize(
    ("answers", "named", "reported"),
    [
        ({"old": "1", "new": "2"}, [], ["new"]),
        ({"old": "3"}, ["old"], ["old"]),
        ({}, ["old"], ["old"]),
    ],
)
def test_record_digests_reports_changed_names(path, answers, named, reported):
    assert record_digests(answers, path, named) == reported
    assert json.loads(path.read_text()) == answers


@pytest.mark.parametrize(
    ("answers", "named", "message"),
    [
        ({"old": "3", "new": "2"}, [], r"meant to change: \['old'\]"),
        ({"new": "2"}, [], r"meant to change: \['old'\]"),
        ({"old": "1", "new": "2"}, ["old"], "do not change"),
    ],
)
def test_an_answer_changes_only_if_it_is_named(path, answers, named, message):
    with pytest.raises(SystemExit, match=message):
        record_digests(answers, path, named)
    assert json.loads(path.read_text()) == {"old": "1"}
