"""Compares the generator with its definition and with published reference vectors."""

import json

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy.polys.domains import ZZ
from sympy.polys.galoistools import gf_irreducible_p, gf_pow_mod

from mrgstreams import MRG_RandomStreams, rng_mrg
from mrgstreams.engine import _kernel, kernel, state
from tests import model
from tests.helpers import ROOT, assert_same, draw_reference_samples
from tools import polynomials

COMPONENTS = [(model.A1, model.M1), (model.A2, model.M2)]


def generate_component_states(modulus):
    word = st.sampled_from([0, 1, modulus - 1]) | st.integers(0, modulus - 1)
    return st.tuples(word, word, word).filter(any)


states = st.builds(
    lambda x, y: np.array(x + y, np.int32),
    generate_component_states(model.M1),
    generate_component_states(model.M2),
)


@pytest.fixture(scope="module")
def draw_uniforms():
    """A function from (table, count) to the advanced table and `count` of Theano's uniforms."""
    table, count = pt.imatrix(), pt.lscalar()
    outputs = rng_mrg.mrg_uniform.new(table, 1, "float64", (count,))
    return pytensor.function([table, count], outputs, mode="FAST_COMPILE")


@pytest.mark.parametrize(("matrix", "modulus"), COMPONENTS)
def test_characteristic_polynomial_is_primitive(matrix, modulus):
    polynomial = [int(c) % modulus for c in sympy.Matrix(matrix).charpoly().all_coeffs()]
    order = modulus**3 - 1
    assert sympy.isprime(modulus)
    assert gf_irreducible_p(polynomial, modulus, ZZ)
    for prime in sympy.primefactors(modulus - 1) + sympy.primefactors(order // (modulus - 1)):
        assert gf_pow_mod([1, 0], order // prime, polynomial, modulus, ZZ) != [1]


def test_period_is_lcm_of_component_periods():
    assert sympy.lcm(model.M1**3 - 1, model.M2**3 - 1) == state.PERIOD


def test_jump_matrices_are_the_stated_powers():
    stored = np.frombuffer(_kernel.JUMP_TABLES, np.uint32, 192 * 18).reshape(-1, 2, 3, 3)
    for index, (matrix, modulus) in enumerate(COMPONENTS):
        power = sympy.Matrix(matrix)
        for jump in stored[:, index]:
            assert jump.tolist() == ((power * 2**32) % modulus).tolist()
            power = (power * power) % modulus


@given(states, st.integers(-(2**200), 2**200))
def test_jump_matches_model(start, steps):
    assert state.jump_state(start, steps).tolist() == model.jump_state(start, steps % state.PERIOD)


@given(states)
def test_stream_and_substream_jumps_match_model(start):
    assert rng_mrg.ff_2p134(start).tolist() == model.jump_state(start, 2**134)
    assert rng_mrg.ff_2p72(start).tolist() == model.jump_state(start, 2**72)
    assert state.create_substreams(start, 700)[699].tolist() == model.jump_state(start, 699 * 2**72)


@given(st.lists(states, min_size=1, max_size=50), st.integers(0, 6000))
def test_words_and_final_state_match_model(draw_uniforms, rows, count):
    words, final = model.generate_words(rows, count)
    for name in kernel.INSTRUCTION_SETS:
        kernel.configure(name)
        table, uniforms = draw_uniforms(np.array(rows), count)
        assert_same(uniforms, words / 2**31)
        assert_same(table, final)


@pytest.mark.parametrize("row_count", [257, 512, 700])
def test_large_table_matches_model_for_any_draw_size(draw_uniforms, row_count):
    rows = state.create_substreams(np.full(6, 12345, "int32"), row_count)
    for count in (
        1,
        255,
        300,
        row_count,
        row_count + 1,
        row_count + 256,
        3 * row_count - 1,
        9 * row_count + 40,
    ):
        words, final = model.generate_words(rows, count)
        for name in kernel.INSTRUCTION_SETS:
            kernel.configure(name)
            table, uniforms = draw_uniforms(rows, count)
            assert_same(uniforms, words / 2**31)
            assert_same(table, final)


def test_uniforms_and_jumps_match_clrng(draw_uniforms, reference_directory):
    reference = json.loads((reference_directory / "clrng.json").read_text())
    table = np.array([reference["seed"]], np.int32)
    assert_same(draw_uniforms(table, len(reference["uniforms"]))[1], reference["uniforms"])
    for expected in reference["successive"]:
        assert table[0].tolist() == expected
        table, _ = draw_uniforms(table, 1)
    streams, substreams = reference["streams"], [reference["seed"], *reference["substreams"]]
    assert [rng_mrg.ff_2p134(start).tolist() for start in streams[:-1]] == streams[1:]
    assert [rng_mrg.ff_2p72(start).tolist() for start in substreams[:-1]] == substreams[1:]


@pytest.mark.parametrize("parallel", [False, True])
def test_op_matches_ssj(reference_directory, mode, parallel):
    expected = np.loadtxt(reference_directory / "ssj-12x7x5.txt")
    assert_same(draw_reference_samples(rng_mrg.mrg_uniform, mode, parallel), expected)


@pytest.mark.parametrize("calls", [1, 5])
def test_streams_match_ssj(reference_directory, mode, calls):
    srng = MRG_RandomStreams(12345)
    f = pytensor.function(
        [], [srng.uniform((5 // calls, 7), nstreams=7) for _ in range(12)], mode=mode
    )
    samples = np.concatenate([f() for _ in range(calls)], axis=1).transpose(0, 2, 1)
    assert_same(samples.ravel(), np.loadtxt(reference_directory / "ssj-12x7x5.txt"))


def test_polynomial_header_matches_its_generator():
    assert (
        polynomials.generate_header() == (ROOT / "mrgstreams/csrc/math/polynomials.h").read_text()
    )
