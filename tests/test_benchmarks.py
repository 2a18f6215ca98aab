"""The benchmark has a case for every distribution."""

import pytest

from mrgstreams.distributions.request import Conventions, build_request
from mrgstreams.distributions.sampler import Sampler
from tests.distribution_cases import DRAWS

cases = pytest.importorskip("benchmarks.cases", reason="an installed copy has no benchmarks")


class DistributionNameSampler(Sampler):
    def _draw(self, request_builder, size, arguments, options):
        return build_request(
            request_builder, Conventions(), size, arguments, options
        ).spec.distribution


def test_every_distribution_has_a_benchmark_case():
    all_expressions = [expressions["mrgstreams"] for expressions in cases.CASES.values()]
    timed = {
        eval(text, cases.make_namespace(text, 20) | {"r": DistributionNameSampler()})
        for text in all_expressions
    }
    assert {draw(DistributionNameSampler()) for draw in DRAWS.values()} - timed == set()
