"""`read_theano_states` on the files that Theano programs wrote."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
import tarfile
import types
import zipfile
import zlib

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrgstreams as mrg
from tests.helpers import DATA, assert_same, assert_same_state, evaluate
from tools import theano_pickles

PICKLES = DATA / "theano-pickles"
FILES = sorted(PICKLES.glob("python*"))
PICKLE = (PICKLES / "python3-protocol2.pkl").read_bytes()


def assert_all_same(actual, expected):
    for first, second in zip(actual, expected, strict=True):
        assert_same(first, second)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_restored_state_continues_as_theano_did(path):
    (state,) = mrg.read_theano_states(path)
    srng = mrg.MRG_RandomStreams(1)
    x, draws = theano_pickles.build_draws(srng, pt)
    srng.set_state(state)
    uniform, mask, normal = pytensor.function([x], draws, mode="FAST_COMPILE")(np.ones((2, 3)))
    with np.load(PICKLES / "next-draws.npz") as expected:
        assert_all_same([uniform, mask], [expected["arr_0"], expected["arr_1"]])
        np.testing.assert_allclose(normal, expected["arr_2"], rtol=0, atol=1e-14)
    assert "theano" not in sys.modules


def test_table_with_unused_substreams_is_accepted():
    srng = mrg.MRG_RandomStreams(1)
    table = srng.get_substream_rstates(15360, inc_rstate=False)
    sample = srng.normal((7,))
    state, expected = srng.get_state() | {"lengths": [15360], "states": table}, evaluate(sample)
    srng.set_state(state)
    assert_same(evaluate(sample), expected)


def test_conseoffsetive_pickles_with_windows_line_endings(tmp_path):
    text = (PICKLES / "python2-protocol0.pkl").read_bytes()
    (tmp_path / "two.pkl").write_bytes(
        (text + pickle.dumps([1], 0) + text + b"\n").replace(b"\n", b"\r\n")
    )
    first, second = mrg.read_theano_states(tmp_path / "two.pkl")
    assert_same_state(first, second)


def create_zip(compression=zipfile.ZIP_DEFLATED, **members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def create_tar(content, name):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def create_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def read_states(content):
    return mrg.read_theano_states(io.BytesIO(content))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_compressed_files(path):
    (expected,), content = mrg.read_theano_states(path), path.read_bytes()
    for compressed in (
        gzip.compress(content, 1),
        bz2.compress(content),
        create_zip(README=b"Epoch 3\n", empty=b"", model=content, log=create_tar(b"3", "log")),
    ):
        (state,) = read_states(compressed)
        assert_same_state(state, expected)


@pytest.mark.parametrize("other", [b"\0" * 9, b"\n", b"epoch 3\n", b"cost 3\n", b"(see log)"])
def test_trailing_data_is_ignored(other):
    (state,) = read_states(PICKLE + other)
    assert_same_state(state, *read_states(PICKLE))


def test_interleaved_pickles_and_arrays():
    model = (PICKLES / "python3-save.npy").read_bytes()
    assert (
        len(read_states(create_npy(np.eye(3)) + PICKLE + create_npy(np.ones(2)) + model + PICKLE))
        == 3
    )


@pytest.mark.parametrize(
    "rest", [PICKLE[:-9], b"epoch 3\n" + PICKLE], ids=["truncated", "after_text"]
)
def test_unreadable_generator_raises(rest):
    for content in PICKLE + rest, create_zip(first=PICKLE, second=rest):
        with pytest.raises(ValueError, match="truncated or invalid pickle"):
            read_states(content)


def test_file_objects(tmp_path):
    path = tmp_path / "model.pkl.gz"
    path.write_bytes(gzip.compress(b"header\n" + PICKLE))
    with gzip.open(path) as file:
        file.readline()
        assert_same_state(*mrg.read_theano_states(file), *read_states(PICKLE))
        assert not file.closed
    with (
        open(path) as file,
        pytest.raises(TypeError, match=r"model\.pkl\.gz is open as text.*'rb'"),
    ):
        mrg.read_theano_states(file)


@pytest.mark.parametrize(
    ("pack", "name"),
    [
        (lambda data: create_tar(data, "./model.pkl"), "tar"),
        (lambda data: gzip.compress(create_tar(data, "model.pkl")), "tar"),
        (lambda data: create_zip(notes=b"", weights=b"\x89HDF\r\n\x1a\n"), "HDF5"),
        (lambda data: b"\x80\2cjoblib.numpy_pickle\nNumpyArrayWrapper\n\xff" + data, "joblib"),
        (lzma.compress, "xz"),
        (zlib.compress, "zlib"),
    ],
)
def test_unsupported_format_is_named(pack, name):
    with pytest.raises(ValueError, match=f"{name} .*python -m mrgstreams run"):
        read_states(pack(PICKLE))


def test_pickle_without_its_external_arrays_raises():
    with zipfile.ZipFile(PICKLES / "python3-dump2.zip") as archive:
        content = archive.read("pkl")
    with pytest.raises(ValueError, match="pass the whole zip"):
        read_states(content)


def test_nesting_depth_is_limited():
    content = PICKLE
    for _ in range(5):
        content = gzip.compress(content)
    with pytest.raises(ValueError, match="more than 4 levels"):
        read_states(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: create_zip(pkl=data)])
def test_pickled_calls_are_not_exeoffseted(tmp_path, pack):
    class CreatesFile:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    content = pickle.dumps(CreatesFile()) + create_npy(np.array(CreatesFile())) + PICKLE
    (tmp_path / "model.pkl").write_bytes(pack(content))
    assert len(mrg.read_theano_states(tmp_path / "model.pkl")) == 1
    assert not (tmp_path / "created").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"hello",
        gzip.compress(b"."),
        pickle.dumps({"a": np.ones(3)}),
        b"Nr\xff\xff\xff\xff.",
        b"})" + b"\x85" * 200_000 + b"Ns.",
    ],
    ids=["empty", "text", "gzip", "other pickle", "huge memo", "deep key"],
)
def test_file_without_generator_raises(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=r"truncated or invalid pickle|holds no MRG"):
        mrg.read_theano_states(tmp_path / "file")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # corruption creates invalid escapes
@settings(max_examples=200)
@given(st.sampled_from(FILES), st.floats(0, 0.999), st.binary(max_size=3))
def test_corrupt_files(tmp_path_factory, source, fraction, patch):
    content, path = source.read_bytes(), tmp_path_factory.getbasetemp() / "corrupt.pkl"
    offset = int(fraction * len(content))
    path.write_bytes(content[:offset])
    with pytest.raises(ValueError, match=r"truncated or invalid pickle|cannot be unpacked"):
        mrg.read_theano_states(path)
    path.write_bytes(content[:offset] + patch + content[offset + len(patch) :])
    try:
        assert len(mrg.read_theano_states(path)) == 1
    except ValueError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    "path", [f for f in FILES if f.suffix in (".pkl", ".npy")], ids=lambda path: path.name
)
def test_truncated_appended_checkpoint_raises(path):
    content = path.read_bytes()
    for length in (1, 2, 3, 7, 50, content.index(b"state_updates"), len(content) - 2):
        for padding in (b"", bytes(100)):  # a file system can leave zeros after a crash
            with pytest.raises(ValueError, match="truncated or invalid pickle at byte"):
                read_states(content + content[:length] + padding)
    with pytest.raises(ValueError, match="truncated or invalid pickle at byte 0"):
        read_states(create_zip(first=content, second=content[:50]))


def test_source_code_in_zip_is_ignored():
    source = b"import theano\nfor update in srng.state_updates: print('state_updates')\n"
    assert len(read_states(create_zip(model=PICKLE, train=source))) == 1


@pytest.mark.parametrize(
    "compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_corrupt_zip_member_raises_value_error(compression):
    archive = bytearray(create_zip(compression, model=PICKLE))
    archive[200] ^= 1
    with pytest.raises(ValueError, match="cannot be unpacked"):
        read_states(archive)


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, bz2.compress, lambda data: create_zip(zipfile.ZIP_LZMA, model=data)],
)
def test_max_bytes_limits_decompression(compress):
    content = compress(PICKLE)
    assert len(mrg.read_theano_states(io.BytesIO(content), max_bytes=len(PICKLE))) == 1
    with pytest.raises(ValueError, match=f"more than max_bytes={len(PICKLE) - 1}"):
        mrg.read_theano_states(io.BytesIO(content), max_bytes=len(PICKLE) - 1)
    with pytest.raises(ValueError, match="max_bytes"):  # it limits the sum over all members
        mrg.read_theano_states(io.BytesIO(create_zip(a=content, b=content)), max_bytes=len(PICKLE))


def test_decompression_is_limited_by_default():
    with pytest.raises(ValueError, match=f"more than max_bytes={2**28}"):
        read_states(gzip.compress(bytes(2**20)) * 300)


def CudaNdarray_unpickler(array):
    raise AssertionError("must not be called")


def GpuArray_unpickler(array, context_name):
    raise AssertionError("must not be called")


class MockGpuArray:
    """Pickles as a `CudaNdarray` of Theano 0.9, or as a `GpuArray` of Theano 1.0."""

    def __init__(self, table, array_type):
        self.array_type = array_type
        self.array = table if array_type == "gpuarray" else table.ravel().view("float32")

    def __reduce__(self):
        if self.array_type == "gpuarray":
            return GpuArray_unpickler, (self.array, None)
        return CudaNdarray_unpickler, (self.array,)


class ZipPickler(pickle.Pickler):
    """Stores a GPU array as `pkl_utils.dump` did."""

    def persistent_id(self, value):
        if not isinstance(value, MockGpuArray):
            return None
        context = pickle.dumps(None, 2) if value.array_type == "gpuarray" else b""
        self.member = context + create_npy(value.array)
        return f"{value.array_type}.array_0"


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("array_type", ["cuda_ndarray", "gpuarray"])
def test_gpu_states(array_type, protocol):
    srng = mrg.MRG_RandomStreams(1)
    table = srng.get_substream_rstates(2000)
    assert np.isnan(table.view("float32")).any()
    container = types.SimpleNamespace(storage=[MockGpuArray(table, array_type)])
    updates = [(types.SimpleNamespace(container=container), None)]
    generator = types.SimpleNamespace(rstate=srng.rstate.copy(), state_updates=updates)
    pickler = ZipPickler(file := io.BytesIO(), protocol)
    pickler.dump(generator)
    archive = create_zip(pkl=file.getvalue(), array_0=pickler.member)
    for content in pickle.dumps(generator, protocol), archive:
        (state,) = read_states(content)
        assert_all_same([state["states"], state["rstate"]], [table, srng.rstate])
