"""Every draw gives the numbers that the latest release gave."""

import json

import pytest

from tests.helpers import DATA
from tests.stored import cases

RELEASED = json.loads((DATA / "stored" / "0.2.0-numbers.json").read_text())


@pytest.mark.parametrize("name", cases.ALL_CASES)
def test_eager_draw_matches_release(name):
    assert cases.compute_eager_digest(cases.ALL_CASES[name]) == RELEASED[f"eager: {name}"]


@pytest.mark.parametrize("floatX", cases.FLOATX)
@pytest.mark.parametrize("seeding", cases.SEEDINGS)
def test_graph_draws_match_release(seeding, floatX):
    digests = cases.compute_graph_digests(seeding, floatX)
    assert digests == {name: RELEASED[f"{seeding} {floatX}: {name}"] for name in digests}
