"""The names of the devices on which a draw can run."""

import re

type Device = int | None  # the index of a CUDA device, or None for the CPU


def parse_device(name: str | None, default: Device = None) -> Device:
    """Return the device called `name`, or `default` if `name` is None."""
    if name is None:
        return default
    match = re.fullmatch(r"cpu|(cuda|gpu)(?::?(\d{1,4}))?", str(name).strip().lower())
    if not match:
        raise ValueError(f"a device or target is 'cpu', 'cuda' or 'cuda:<index>', not {name!r}")
    return int(match[2] or 0) if match[1] else None


def format_device(device: Device) -> str:
    return "cpu" if device is None else f"cuda:{device}"
