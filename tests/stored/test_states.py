"""`get_state`, `set_state` and `seed` cover every draw that shares an object's streams."""

import pickle

import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.helpers import assert_same, assert_same_state, evaluate, raises_and_keeps_state


def build_draws():
    srng = mrg.MRG_RandomStreams(7)
    return srng, [srng.uniform((20,)), srng.truncated_normal((3,)), srng.choice(4, p=[0.5, 0.5])]


def assert_all_same(actual, expected):
    for first, second in zip(actual, expected, strict=True):
        assert_same(first, second)


def test_savez_pickle_and_set_value_restore_draws(tmp_path):
    srng, draws = build_draws()
    evaluate(draws)
    np.savez(tmp_path / "state.npz", **srng.get_state())
    pickled = pickle.dumps((srng, draws))
    rstate, tables = srng.rstate, [update[0].get_value() for update in srng.state_updates]
    expected = evaluate(draws)

    with np.load(tmp_path / "state.npz") as file:
        srng.set_state(file)
    assert_all_same(evaluate(draws), expected)
    assert_all_same(evaluate(pickle.loads(pickled)[1]), expected)
    srng.rstate = rstate
    for update, table in zip(srng.state_updates, tables, strict=True):
        update[0].set_value(table, borrow=True)
    assert_all_same(evaluate(draws), expected)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda s: s | {"version": 4}, "version 4"),
        (lambda s: {"arr_0": s}, "lacks"),
        (lambda s: list(s.values()), "dictionary"),
        (lambda s: s | {"states": s["states"][1:]}, "must have"),
        (lambda s: s | {"lengths": s["lengths"][::-1]}, "draw 0 has 4 substreams"),
        (lambda s: s | {"states": np.vstack([s["states"][:-1], [0] * 6])}, "draw 3 holds"),
        (lambda s: s | {"rstate": [0] * 6}, "rstate"),
        (lambda s: s | {"gap_start": [0] * 6}, "gap_start"),
        (lambda s: s | {"draws": s["draws"][:-1]}, "not JSON"),
        (lambda s: s | {"draws": list(b"[]")}, "lists 0 draws"),
        (lambda s: {key: s[key] for key in s.keys() - {"draws"}}, "lacks"),
        (lambda s: mrg.Generator(1).get_state(), "0 draws"),
    ],
)
def test_invalid_state_raises_and_changes_nothing(corrupt, message):
    srng, _ = build_draws()
    other = srng.get_state()
    srng.seed(8)
    before = srng.get_state()
    with pytest.raises((TypeError, ValueError), match=message):
        srng.set_state(corrupt(other))
    assert_same_state(srng.get_state(), before)


def build_draws_with_initializer():
    srng = mrg.MRG_RandomStreams.from_seed(7)
    initializer = mrg.initializers.RandomNormal(0, 1, seed=srng.eager)
    return srng, [initializer.graph((3,), "float64"), srng.normal((3,), dtype="float64")]


@pytest.mark.parametrize("get_interface", [lambda srng: srng, lambda srng: srng.eager])
def test_either_interface_reseeds_and_restores_every_draw(get_interface):
    srng, draws = build_draws_with_initializer()
    get_interface(srng).seed(8)
    generator = mrg.Generator(8)
    assert_same([*evaluate(draws), srng.eager.normal(3)], [generator.normal(3) for _ in range(3)])

    saved, expected = get_interface(srng).get_state(), [*evaluate(draws), srng.eager.normal(3)]
    get_interface(srng).set_state(saved)
    assert_same([*evaluate(draws), srng.eager.normal(3)], expected)


def test_unpickled_generator_reseeds_initializer_draw():
    generator = mrg.Generator(7)
    weights = mrg.initializers.RandomNormal(0, 1, generator).graph((3,), "float64")
    generator, weights = pickle.loads(pickle.dumps((generator, weights)))
    generator.seed(8)
    fresh = mrg.Generator(8)
    assert_same([evaluate(weights), generator.normal(3)], [fresh.normal(3), fresh.normal(3)])


def test_state_saved_before_draw_was_built_raises():
    srng = mrg.MRG_RandomStreams.from_seed(7)
    saved = srng.eager.get_state()
    srng.normal(3)
    with pytest.raises(ValueError, match="holds 0 draws, but this object has 1"):
        srng.eager.set_state(saved)


def test_version_1_leaves_initializer_draw_unchanged():
    srng, draws = build_draws_with_initializer()
    table = draws[1].rstate.get_value()
    saved = {"version": 1, "rstate": srng.rstate, "lengths": [len(table)], "states": table}
    first = evaluate(draws)
    srng.set_state(saved)
    second = evaluate(draws)
    assert (first[0] != second[0]).all() and (first[1] == second[1]).all()


@pytest.mark.parametrize("create_generator", [mrg.Generator, mrg.dask.Generator])
def test_generator_seed_requires_argument(create_generator):
    generator = create_generator(1)
    with pytest.raises(TypeError, match="seed"):
        generator.seed()
    assert_same_state(generator.get_state(), create_generator(1).get_state())
    generator.seed(None)
    assert (generator.get_state()["rstate"] != create_generator(1).get_state()["rstate"]).any()


def test_seed_none_reads_entropy_only_after_from_seed():
    hashed, theano = mrg.MRG_RandomStreams.from_seed(7), mrg.MRG_RandomStreams(7)
    starts = {hashed.rstate.tobytes()}
    for _ in range(2):
        hashed.seed(None)
        starts.add(hashed.rstate.tobytes())
    assert len(starts) == 3
    hashed.seed()
    assert_same(hashed.rstate, mrg.MRG_RandomStreams.from_seed(7).rstate)
    theano.seed(8)
    theano.seed(None)
    assert theano.rstate.tolist() == [7] * 6


def build_interleaved_draws(srng):
    """Build symbolic draws, with each kind of eager use of the streams between them."""
    draws = []
    for use_streams in (
        lambda: mrg.initializers.RandomUniform(0, 1, seed=srng.eager)((4,)),
        lambda: None,
        lambda: srng.split(2),
        lambda: srng.eager.skip(10**20),
    ):
        use_streams()
        draws += [srng.uniform((4,)), srng.truncated_normal((4,))]
    return draws


@pytest.mark.parametrize("create_streams", [mrg.MRG_RandomStreams, mrg.MRG_RandomStreams.from_seed])
def test_reseeding_preserves_stream_indices(create_streams):
    srng = create_streams(7)
    build_interleaved_draws(srng)
    srng.eager.normal(3)
    srng = pickle.loads(pickle.dumps(srng))
    for seed in (7, 8, 7):
        expected = create_streams(seed)
        build_interleaved_draws(expected)
        srng.seed(seed)
        assert_same_state(srng.get_state(), expected.get_state())


@pytest.mark.parametrize("is_pickled", [False, True])
def test_resumed_run_reseeds_as_uninterrupted_run(is_pickled):
    original, resumed = mrg.MRG_RandomStreams.from_seed(7), mrg.MRG_RandomStreams.from_seed(0)
    original.eager.normal(3)
    resumed.set_state(original.get_state())
    resumed = pickle.loads(pickle.dumps(original)) if is_pickled else resumed
    for srng in original, resumed:
        srng.uniform((4,))
        srng.seed(8)
    assert_same_state(resumed.get_state(), original.get_state())


def test_theano_seed_ignores_inc_rstate_and_assignment():
    """Theano's `seed` gave consecutive streams to the entries of `state_updates`."""
    srng, expected = mrg.MRG_RandomStreams(1), mrg.MRG_RandomStreams(2)
    for move in (
        srng.inc_rstate,
        lambda: srng.get_substream_rstates(3),
        lambda: srng.set_rstate(5),
    ):
        move()
        srng.uniform((4,))
        expected.uniform((4,))
    srng.seed(2)
    assert_same_state(srng.get_state(), expected.get_state())


def build_labelled_draws(labels, seed=7):
    srng = mrg.MRG_RandomStreams.from_seed(seed)
    return srng, [getattr(srng, method)((4,), name=name) for name, method in labels]


def test_named_draws_are_restored_by_name():
    labels = [("a", "normal"), (None, "uniform"), ("\u03b5", "normal"), ("a", "uniform")]
    srng, draws = build_labelled_draws(labels)
    order = [2, 0, 3, 1]
    reordered, reordered_draws = build_labelled_draws([labels[i] for i in order], seed=8)
    reordered.set_state(srng.get_state())
    expected = evaluate(draws)
    assert_all_same(evaluate(reordered_draws), [expected[i] for i in order])


@pytest.mark.parametrize(
    ("saved", "current", "message"),
    [
        (
            [(None, "normal"), (None, "uniform")],
            [(None, "uniform"), (None, "normal")],
            "draw 0 is 'normal' in the state, but 'uniform' here",
        ),
        ([("a", "normal")], [("a", "uniform")], "draw 'a' is 'normal'"),
        ([("a", "normal")], [("b", "normal")], "named 'a' where this object has a draw named 'b'"),
        ([("a", "normal")], [(None, "normal")], "an unnamed draw"),
    ],
)
def test_different_name_or_distribution_raises(saved, current, message):
    state, (srng, _) = build_labelled_draws(saved)[0].get_state(), build_labelled_draws(current, 8)
    with raises_and_keeps_state(srng, ValueError, message):
        srng.set_state(state)


def build_normal_draws(arguments, seed=7, name=None):
    srng = mrg.MRG_RandomStreams.from_seed(seed)
    for size, std in arguments:
        srng.normal(size=size, std=std, name=name)
    return srng


@pytest.mark.parametrize("name", [None, "duplicate"])
@pytest.mark.parametrize(
    ("saved", "current"),
    [
        ([(4, 1), (4, 2)], [(4, 2), (4, 1)]),
        ([(5000, 1), (6000, 1)], [(6000, 1), (5000, 1)]),
        ([(4, 1), (4, 2), (4, 3), (4, 4)], [(4, 2), (4, 3), (4, 1), (4, 5)]),
        ([(4, pt.scalar()), (4, 2)], [(4, 2), (4, pt.scalar())]),
    ],
)
def test_reordered_draws_of_one_distribution_raise(saved, current, name):
    state, srng = (
        build_normal_draws(saved, 7, name).get_state(),
        build_normal_draws(current, 8, name),
    )
    with raises_and_keeps_state(srng, ValueError, "'normal' draws are in a different order"):
        srng.set_state(state)


def test_draws_with_changed_size_or_parameters_are_restored():
    state = build_normal_draws([(5000, 1), (5000, 2), (5000, 4)]).get_state()
    srng = build_normal_draws([(5000, 2), (5000, 3), (6000, 4)], seed=8)
    srng.set_state(state)
    assert_same(srng.get_state()["states"], state["states"])


def test_version_3_format():
    srng, _ = build_labelled_draws([("noise", "normal"), (None, "bernoulli")])
    gap_start = srng.rstate
    srng.eager.normal(3)
    state = srng.get_state()
    assert state.keys() == {"version", "rstate", "gap_start", "lengths", "states", "draws"}
    assert state["version"] == 3
    assert state["draws"].tobytes() == (
        b'[["noise", "normal", "size=(4,), parameters=(0.0, 1.0)"], '
        b'["", "bernoulli", "size=(4,), parameters=(0.5,)"]]'
    )
    assert_same(state["gap_start"], gap_start)


def test_unlabelled_draws_are_restored_in_order():
    labels = [("a", "normal"), ("b", "uniform")]
    source, _ = build_labelled_draws(labels)
    state = source.get_state()
    version_2 = {key: state[key] for key in ("rstate", "lengths", "states")} | {"version": 2}
    for old_state in version_2, state | {"draws": list(b"[null, null]")}:
        srng, _ = build_labelled_draws(labels, seed=8)
        srng.set_state(old_state)
        assert_same_state(srng.get_state(), state)


def test_state_of_jax_arrays():
    state, (srng, _) = build_draws()[0].get_state(), build_draws()
    srng.seed(8)
    srng.set_state({key: jnp.asarray(value) for key, value in state.items()})
    assert_same_state(srng.get_state(), state)
