"""`theano.config`: PyTensor's flags under Theano's dotted names, and the mode that they select."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytensor
from pytensor.compile import Mode
from pytensor.compile import get_mode as get_pytensor_mode
from pytensor.link.jax.linker import JAXLinker

from mrgstreams.compat.fast_run import FAST_RUN
from mrgstreams.compat.flag_defaults import DEFAULTS
from mrgstreams.compat.flags import IMPORT_TIME_FLAGS, to_dotted_name, to_pytensor_name
from mrgstreams.compat.notices import warn_once
from mrgstreams.linkers.xla.linker import XLALinker, check_device
from mrgstreams.linkers.xla.options import DEVICE_PATTERN, DeviceUnavailableError

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
flag_values: dict[str, Any] = dict(DEFAULTS)  # of the flags that are not PyTensor's
_OWN_LINKERS = ("numpy", "xla")  # which PyTensor's flag does not accept


@contextmanager
def change_flags(
    flags: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), **more: Any
) -> Iterator[None]:
    """Set flags for a `with` block, or for each call of a decorated function."""
    changes = dict(flags, **more)
    previous = {flag: getattr(config, flag) for flag in changes}
    try:
        for flag, value in changes.items():
            setattr(config, flag, value)
        yield
    except GeneratorExit:  # PyMC3 discards entered contexts; their collection must change nothing
        previous.clear()
        raise
    finally:
        for flag, value in previous.items():
            setattr(config, flag, value)


class Config:
    """The flags whose dotted names begin with `prefix`."""

    change_flags = staticmethod(change_flags)

    def __init__(self, prefix: str = "") -> None:
        vars(self)["_prefix"] = prefix

    def __getattr__(self, name: str) -> Any:
        flag = vars(self).get("_prefix", "") + to_dotted_name(name)
        if flag == "linker" and flag_values[flag] not in _OWN_LINKERS:
            return pytensor.config.linker
        if flag in flag_values:
            return flag_values[flag]
        if _is_pytensor_flag(flag):
            value = getattr(pytensor.config, to_pytensor_name(flag))
            return str(value) if isinstance(value, Path) else value
        if any(other.startswith(f"{flag}.") for other in _list_flags()):
            return Config(f"{flag}.")
        raise AttributeError(f"theano.config has no flag {flag}")

    def __setattr__(self, name: str, value: Any) -> None:
        flag = self._prefix + to_dotted_name(name)
        if flag == "device":
            use_device(value)
        elif flag == "linker":
            if value not in _OWN_LINKERS:
                pytensor.config.linker = value
            flag_values[flag] = value
        elif flag == "scan.allow_output_prealloc":  # fixed in PyTensor, and only an optimization
            flag_values[flag] = str(value).lower() in ("true", "1")
        elif flag not in flag_values and _is_pytensor_flag(flag):
            setattr(pytensor.config, to_pytensor_name(flag), value)
        else:
            flag_values[flag] = _parse_value(flag, value)

    def __str__(self) -> str:
        flags = [flag for flag in _list_flags() if flag.startswith(self._prefix)]
        return "\n".join(f"{flag} = {getattr(config, flag)}" for flag in flags)


config = Config()


def _parse_value(flag: str, value: Any) -> Any:
    if isinstance(DEFAULTS.get(flag), bool):
        if str(value).lower() not in _BOOLEANS:
            raise ValueError(f"the flag {flag} must be True or False, got {value!r}")
        return _BOOLEANS[str(value).lower()]
    if flag == "xla.max_programs":
        if not str(value).isdecimal() or int(value) < 1:
            raise ValueError(f"the flag {flag} must be a positive integer, got {value!r}")
        return int(value)
    return value


def _is_pytensor_flag(flag: str) -> bool:
    return not flag.startswith("_") and hasattr(type(pytensor.config), to_pytensor_name(flag))


def _list_flags() -> list[str]:
    attributes = vars(type(pytensor.config)).items()
    inherited = [to_dotted_name(name) for name, flag in attributes if hasattr(flag, "in_c_key")]
    return sorted({*flag_values, *inherited})


def apply_flags(flags: Mapping[str, str]) -> None:
    """Reset the configuration to Theano's defaults, and then apply the user's `flags`."""
    flag_values.clear()
    flag_values.update(DEFAULTS, optimizer=pytensor.config.optimizer)
    config.cast_policy = "custom"  # a constant takes the narrowest dtype that holds it
    if config.linker == "auto":
        pytensor.config.linker, config.linker = "cvm", "numpy"
        pytensor.config.blas__ldflags = ""  # matrix products run on NumPy, so need no search
    known_flags = _list_flags()
    for flag in sorted(flags, key=lambda flag: flag == "device"):  # after force_device
        if flag not in known_flags:
            matches = difflib.get_close_matches(flag, known_flags, n=1, cutoff=0.8)
            suggestion = f"; did you mean {matches[0]}?" if matches else ""
            warn_once(f"the flag {flag} is not recognized, and has no effect{suggestion}")
        if flag not in IMPORT_TIME_FLAGS:
            setattr(config, flag, flags[flag])


def use_device(device: str, force: bool = False) -> None:
    """Compile later functions for `device`: "cpu", or a GPU such as "gpu", "gpu1" or "cuda0".

    If the GPU is unavailable, warn and use the CPU, or raise if `force` or `force_device` is set.
    """
    if device != "cpu":
        if not str(device).startswith(("gpu", "cuda", "opencl")):
            raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda<index>', got {device!r}")
        try:
            if not DEVICE_PATTERN.fullmatch(device):
                raise DeviceUnavailableError("only CUDA devices are supported")
            check_device(device)
        except DeviceUnavailableError as error:
            problem = f"device={device} is unavailable: {error}"
            if force or config.force_device:
                raise RuntimeError(f"{problem}. Set device=cpu, or remove force_device") from error
            warn_once(f"{problem}. Using the CPU; set device=cpu to silence this warning")
            device = "cpu"
    flag_values["device"] = device


def get_mode(orig_string: str | Mode | None = None) -> Mode:
    """Return the mode of that name, or by default the one that the flags describe."""
    name = config.mode if orig_string is None else orig_string
    if not isinstance(name, str):
        return _apply_device(name)
    optimizer = config.optimizer if name == "Mode" else "fast_run"
    if name not in ("Mode", "FAST_RUN"):
        mode = get_pytensor_mode(name)
    elif config.linker in _OWN_LINKERS and optimizer in ("o4", "fast_run"):
        mode = FAST_RUN
    else:
        mode = Mode("numpy" if config.linker == "xla" else config.linker, optimizer)
    for change in ("excluding", "including", "requiring"):
        if tags := flag_values[f"optimizer_{change}"]:
            mode = getattr(mode, change)(*tags.split(":"))
    return _apply_device(mode)


def is_xla_selected() -> bool:
    return config.device != "cpu" or config.linker == "xla"


def _apply_device(mode: Mode) -> Mode:
    """Give `mode` the XLA linker if the flags select it: in Theano any linker used the device.

    A subclass, such as `DebugMode`, inspects each node's result, and so stays on the CPU.
    """
    if not is_xla_selected() or type(mode) is not Mode or isinstance(mode.linker, JAXLinker):
        return mode
    linker = XLALinker(
        config.device,
        deterministic=config.xla.deterministic,
        allow_tf32=config.xla.allow_tf32,
        max_programs=config.xla.max_programs,
    )
    return Mode(linker, mode.provided_optimizer)


def get_default_mode() -> Mode:
    return get_mode(None)


@dataclass
class Flag:
    """An entry of Theano's list of flags, through which PyMC3 sets them."""

    fullname: str

    def __get__(self, *unused: object) -> Any:
        return getattr(config, self.fullname)

    def __set__(self, unused: object, value: Any) -> None:
        setattr(config, self.fullname, value)


flag_list = [Flag(name) for name in _list_flags()]
