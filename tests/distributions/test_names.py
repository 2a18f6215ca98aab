"""The names of draws, the repr of each interface, and the hints for missing methods."""

import pytensor
import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, SIZE
from tests.helpers import assert_same, evaluate, raises_and_keeps_state

INTERFACES = [mrg.Generator, mrg.dask.Generator, mrg.Key, mrg.MRG_RandomStreams]


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_name_labels_draw_without_changing_it(name):
    distribution = DISTRIBUTIONS[name]
    expected = distribution.draw(mrg.Generator(1), SIZE)
    for sampler in (mrg.Key(1), mrg.MRG_RandomStreams.from_seed(1)):
        sample = distribution.draw(sampler, SIZE, name="noise")
        assert sample.name == "noise"
        assert_same(evaluate(sample), expected)
    if distribution.supports_rows:
        lazy = distribution.draw(mrg.dask.Generator(1), SIZE, name="noise")
        assert lazy.name.startswith("noise-")
        assert_same(lazy.compute(), expected)


def test_dask_draws_with_equal_names_are_distinct():
    generator = mrg.dask.Generator(1)
    first, second = (generator.normal(5, name="noise") for _ in range(2))
    assert (first != second).all().compute()


def test_invalid_name_raises():
    generator, srng = mrg.Generator(1), mrg.MRG_RandomStreams(1)
    with raises_and_keeps_state(
        generator, TypeError, "only symbolic variables and Dask arrays have names"
    ):
        generator.normal(3, name="noise")
    with raises_and_keeps_state(srng, TypeError, "name must be a string"):
        srng.normal(3, name=5)


def test_printed_graph_names_draws_and_states():
    srng = mrg.MRG_RandomStreams(1)
    text = pytensor.dprint(srng.normal((3,), name="noise") + srng.uniform((3,)), file="str")
    for part in ("noise", "normal", "uniform", "mrg_state_0", "mrg_state_1"):
        assert part in text


@pytest.mark.parametrize("interface", [mrg.Generator, mrg.dask.Generator])
def test_generator_repr_shows_state(interface):
    generator = interface(1)
    assert repr(generator) == repr(interface(1)) != repr(interface(2))
    generator.normal(3)
    assert str(generator.get_state()["rstate"].tolist()) in repr(generator)


def test_streams_repr_shows_seed():
    srng = mrg.MRG_RandomStreams(7)
    srng.uniform((3,)), srng.normal((3,))
    assert repr(srng) == "<MRG_RandomStreams(7) with 2 states>"
    assert "from_seed((7, 0))" in repr(mrg.MRG_RandomStreams.from_seed(7))


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize(
    ("numpy_name", "equivalent"),
    [
        ("random", "uniform"),
        ("standard_normal", "normal"),
        ("permuted", "shuffle_row_elements"),
        ("spawn", "split"),
    ],
)
def test_missing_numpy_method_names_its_equivalent(interface, numpy_name, equivalent):
    assert callable(getattr(interface(1), equivalent))
    with pytest.raises(AttributeError, match=rf"no attribute '{numpy_name}'; write {equivalent}\("):
        getattr(interface(1), numpy_name)


@pytest.mark.parametrize("interface", INTERFACES)
def test_unknown_attribute_has_no_hint(interface):
    with pytest.raises(AttributeError, match=r"no attribute 'nonsense'$"):
        _ = interface(1).nonsense
