import os

import pytensor
import pytest

from mrgstreams.compat import configuration, flags
from mrgstreams.compat.fast_run import FAST_RUN
from mrgstreams.compat.notices import TheanoWarning
from mrgstreams.linkers.xla import XLALinker
from mrgstreams.linkers.xla.options import Options


def test_variable_overrides_files_in_order(monkeypatch, tmp_path):
    (tmp_path / "a").write_text("[global]\nfloatx = float32 # single\nmode=A\n[lib]\ncnmem = 90%")
    (tmp_path / "b").write_text("[global]\nMode: B\nlinker = py\nbase_compiledir = /%(USER)s")
    monkeypatch.setenv("USER", "me")
    monkeypatch.setenv("THEANORC", os.pathsep.join(str(tmp_path / name) for name in "abc"))
    monkeypatch.setenv("THEANO_FLAGS", " linker = cvm,, gcc.cxxflags='-a,b' ,")
    assert flags.read_flags() == {
        "floatX": "float32",
        "mode": "B",
        "lib.cnmem": "90%",
        "linker": "cvm",
        "base_compiledir": "/me",
        "gcc.cxxflags": "-a,b",
    }


def test_flag_without_value_warns(monkeypatch):
    monkeypatch.setenv("THEANO_FLAGS", "float32")
    with pytest.warns(TheanoWarning, match="'float32' in THEANO_FLAGS has no value"):
        flags.read_flags()


def test_gpu_theanorc_falls_back_to_cpu(launch, tmp_path):
    (tmp_path / ".theanorc").write_text(
        f"[global]\nfloatX=float32\ndevice=gpu99\nbase_compiledir={tmp_path}/a,b\n"
        "compiledir_format=%(theano_version)s\nflaotX=float64\n"
        "[nvcc]\nfastmath=True\n[cuda]\nroot=/usr/local/cuda\n[scan]\nallow_gc=True"
    )
    (tmp_path / "train.py").write_text(
        "\nfrom theano import config as c\nimport pytensor\n"
        "print(c.floatX, c.device, c.base_compiledir[-3:], pytensor.config.scan__allow_gc)"
    )
    process = launch("train.py")
    assert process.stdout == "float32 cpu a,b True\n"
    assert "train.py:2: TheanoWarning: device=gpu99 is unavailable" in process.stderr
    assert "the flag flaotx is not recognized" in process.stderr


def test_force_device_raises_without_gpu(theano):
    with theano.change_flags(force_device=True), pytest.raises(RuntimeError, match="device=cpu"):
        theano.config.device = "cuda99"


def test_flags_map_to_pytensor_config(theano):
    with theano.change_flags({"scan.allow_gc": True}, floatX="float32"):
        assert (pytensor.config.scan__allow_gc, pytensor.config.floatX) == (True, "float32")
        assert "scan.allow_gc = True" in str(theano.config)
    assert theano.config.scan.allow_gc is False
    with pytest.raises(ValueError, match="floatX"):
        theano.config.floatX = "float"


def test_optimizer_can_change_at_run_time(theano):
    x = theano.tensor.vector()
    with theano.change_flags(mode="Mode", cxx=""):
        assert len(theano.function([x], x * 1 + 0).maker.fgraph.apply_nodes) == 1
        with theano.change_flags(optimizer="None"):
            assert len(theano.function([x], x * 1 + 0).maker.fgraph.apply_nodes) > 1


def test_default_mode_is_fast_run(theano):
    with theano.change_flags(mode="Mode", cxx="g++"):
        assert theano.compile.get_default_mode() is FAST_RUN


def test_theanorc_may_have_byte_order_mark_and_default_user(monkeypatch, tmp_path):
    (tmp_path / "rc").write_bytes(b"\xef\xbb\xbf[global]\r\n# \xe9\r\ncompiledir = /%(USER)s\r\n")
    monkeypatch.setenv("THEANORC", str(tmp_path / "rc"))
    monkeypatch.setenv("HOME", "/home/alice")
    monkeypatch.delenv("USER", raising=False)
    assert flags.read_flags()["compiledir"] == "/alice"


def test_theano_pymc_spellings_are_accepted(theano):
    with theano.config.change_flags(scan__allow_gc=True, warn__sum_sum_bug="True"):
        assert theano.config.scan.allow_gc is theano.config.warn__sum_sum_bug is True
    assert theano.config.warn.sum_sum_bug is False


@pytest.mark.parametrize(
    ("flag", "value"), [("device", "tpu"), ("force_device", "yes"), ("xla.max_programs", "0")]
)
def test_invalid_value_raises(theano, flag, value):
    with pytest.raises(ValueError, match=f"{flag} must be .*{value}"):
        setattr(theano.config, flag, value)


def test_linker_flag_selects_xla_on_the_cpu(theano):
    x = theano.tensor.vector()
    with theano.change_flags(linker="xla", mode="Mode", scan__allow_output_prealloc=False):
        function = theano.function([x], x + 1)
    assert function.maker.linker.options == Options("cpu")
    assert (function([1]), function.vm.device.platform) == (2, "cpu")
    assert not isinstance(theano.compile.get_default_mode().linker, XLALinker)


@pytest.mark.parametrize("device", ["gpu", "gpu1", "cuda", "cuda0"])
def test_device_flag_selects_xla_for_any_linker(theano, monkeypatch, device):
    monkeypatch.setattr(configuration, "check_device", lambda name: None)
    with theano.change_flags(device=device, xla__allow_tf32=True, xla__deterministic=False):
        assert theano.config.device == device
        for mode in None, "FAST_RUN", theano.Mode("c|py", "fast_run"):
            options = configuration.get_mode(mode).linker.options
            assert options == Options(device, deterministic=False, allow_tf32=True)
