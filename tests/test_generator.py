"""The eager interface, and the process-wide generator."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytest
from pytensor.printing import Print

import mrgstreams as mrg
from tests import model
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same, assert_same_state, raises_and_keeps_state, run_python


def draw_first_bits(seed):
    return mrg.Generator(seed).bits(4).tolist()


def test_equal_seeds_agree_and_different_seeds_differ():
    for variant in [np.int8(7), np.array(7), (7, 0), [7, 0], np.array([7, 0], "uint16")]:
        assert draw_first_bits(variant) == draw_first_bits(7)
    sequence = np.random.SeedSequence(7)
    assert draw_first_bits(sequence) == draw_first_bits(np.random.SeedSequence(7))
    seeds = [0, 1, -1, (0, 1), (-1, -1), 2**32, 2**64, 2**200, sequence, None, None]
    assert len({tuple(draw_first_bits(seed)) for seed in seeds}) == len(seeds)


@pytest.mark.parametrize(
    ("seed", "error", "message"),
    [
        *((seed, TypeError, "seed must be an integer") for seed in [1.5, "7", True, (1, 2.0)]),
        ((1, 2, 3), ValueError, "an integer or a pair"),
        ([[1, 2]], ValueError, "an integer or a pair"),
        ((0, 2**64), ValueError, "half of a seed must be at most"),
        (-(2**70), ValueError, "seed must be at least"),
    ],
)
def test_invalid_seed_raises(seed, error, message):
    with pytest.raises(error, match=message):
        mrg.Generator(seed)


def test_state_pickle_and_seed_restore_sequence():
    generator = mrg.Generator(1)
    generator.normal(3)
    state, pickled, expected = generator.get_state(), pickle.dumps(generator), generator.bits(4)
    generator.set_state(state)
    assert_same(generator.bits(4), expected)
    assert_same(pickle.loads(pickled).bits(4), expected)
    generator.seed(7)
    assert generator.bits(4).tolist() == draw_first_bits(7)


def test_augmented_assignment_does_not_change_stored_scalar():
    generator, reference = mrg.Generator(1), mrg.Generator(1)
    time, times = generator.exponential(), []
    for _ in range(4):
        times.append(time)
        time += generator.exponential()
    assert_same(times, np.cumsum([reference.exponential(size=1) for _ in range(4)]))


def test_skip_matches_draws():
    drawn, skipped = mrg.Generator(1), mrg.Generator(1)
    for draw in DRAWS.values():
        draw(drawn)
    skipped.skip(len(DRAWS))
    assert_same_state(drawn.get_state(), skipped.get_state())
    skipped.skip(10**15)
    expected = model.jump_state(drawn.get_state()["rstate"], 10**15 * 2**134)
    assert skipped.get_state()["rstate"].tolist() == expected


def test_split_advances_and_replays():
    parent = mrg.Generator(1)
    children = parent.split(3) + parent.split(2)
    samples = [tuple(g.bits(4).tolist()) for g in [*children, parent]]
    assert len(set(samples)) == 6
    assert samples[:3] == [tuple(draw_first_bits(seed)) for seed in mrg.Generator(1).make_seeds(3)]


def test_out_supplies_size_and_dtype_and_may_alias_parameter():
    out = np.arange(900, dtype="float32").reshape(3, 300)
    expected = mrg.Generator(1).normal((3, 300), avg=out[0], dtype="float32")
    assert_same(mrg.Generator(1).normal(avg=out[0], out=out), expected)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.empty(4), ValueError, r"out has shape \(4,\)"),
        (np.empty(3, "float32"), TypeError, "out has dtype float32"),
        (np.empty(3, ">f8"), TypeError, "out has dtype >f8"),
        (np.broadcast_to(0.0, 3), ValueError, "out is read-only"),
        ([0.0] * 3, TypeError, "out must be a NumPy array"),
    ],
)
def test_invalid_out_raises(out, error, message):
    generator = mrg.Generator(1)
    with raises_and_keeps_state(generator, error, message):
        generator.uniform(3, dtype="float64", out=out)


def test_parameter_layout_does_not_change_sample():
    avg = np.arange(600.0).reshape(20, 30)
    unaligned = np.frombuffer(b"x" + avg.tobytes(), offset=1).reshape(20, 30)
    for variant in (
        avg.tolist(),
        avg.astype(">f8"),
        avg.astype("int16"),
        np.asfortranarray(avg),
        avg[::-1, ::-1].copy()[::-1, ::-1],
        unaligned,
    ):
        assert_same(mrg.Generator(1).normal(avg=variant), mrg.Generator(1).normal((20, 30)) + avg)


def test_mutated_parameter_is_read_again():
    generator, avg = mrg.Generator(1), np.zeros(())
    for value in range(3):
        avg[()] = value
        assert generator.normal(1, avg=avg, std=0) == value


def test_concurrent_draws_do_not_overlap():
    shared, serial = mrg.Generator(1), mrg.Generator(1)
    with ThreadPoolExecutor(4) as pool:
        samples = list(pool.map(lambda _: shared.bits(300_000)[-4:].tobytes(), range(200)))
    assert sorted(samples) == sorted(serial.bits(300_000)[-4:].tobytes() for _ in range(200))


def test_rollback_does_not_undo_later_reservation():
    sequence = mrg.Generator(1).sequence
    with pytest.raises(ZeroDivisionError), sequence.reserve_streams():
        later_start = sequence.advance()
        raise ZeroDivisionError
    assert sequence.advance().tolist() == model.jump_state(later_start, 2**134)


def test_array_subclass_is_not_treated_as_symbolic():
    class Labelled(np.ndarray):
        owner = dask = "a label"

    assert mrg.Generator(1).choice(p=np.array([0.0, 1.0]).view(Labelled)) == 1


def test_draw_of_more_than_two_to_the_31_elements():
    size = 2**31 + 1000
    tail = mrg.Generator(0).binomial((size,), dtype="bool")[-2000:]
    assert_same(
        tail, mrg.Generator(0).binomial((size,), dtype="bool", rows=np.arange(size - 2000, size))
    )


def test_eager_and_symbolic_draws_share_one_sequence():
    srng, generator = mrg.MRG_RandomStreams.from_seed(1), mrg.Generator(1)
    assert_same(srng.eager.normal(3), generator.normal(3))
    assert_same(srng.normal(3).eval(mode="FAST_COMPILE"), generator.normal(3))
    for stream, child in zip(srng.split(2), generator.split(2), strict=True):
        assert_same(stream.eager.normal(3), child.normal(3))
    assert_same(srng.eager.normal(3), generator.normal(3))


def test_global_generator_is_shared_and_reseedable(mode):
    srng = mrg.get_global_generator()
    assert srng is mrg.get_global_generator()
    srng.seed(1)
    eager = srng.eager.normal(3)
    srng.seed(1)
    f = pytensor.function([], Print()(srng.normal(3)), mode="CVM" if mode == "NUMBA" else mode)
    assert_same(f(), eager)
    assert (f() != eager).all()
    srng.seed(1)
    assert_same(f(), eager)


@pytest.mark.parametrize(("setup", "distinct"), [("pass", 3), ("srng.seed(1)", 1)])
def test_forked_child_is_reseeded_unless_parent_was_seeded(setup, distinct):
    program = f"""
import os, mrgstreams
srng = mrgstreams.get_global_generator()
{setup}
f = srng.bits(())
f.eval(mode="FAST_COMPILE")
srng.eager.normal(10**6)  # starts the kernel's threads
for _ in range(3):
    if not os.fork():
        print(f.eval(mode="FAST_COMPILE"), srng.eager.bits(10**6)[-1], flush=True)
        os._exit(0)
    os.wait()
"""
    lines = run_python("-c", program, MRGSTREAMS_NUM_THREADS="2").stdout.splitlines()
    assert [len(set(column)) for column in zip(*map(str.split, lines), strict=True)] == [
        distinct
    ] * 2
