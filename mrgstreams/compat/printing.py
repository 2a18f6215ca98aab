"""The functions of `theano.printing` that PyTensor lacks or has changed."""

import hashlib
from typing import Any, TextIO

import numpy as np
from pytensor import printing
from pytensor.graph.basic import Variable


def debugprint(
    obj: Any,
    depth: int = -1,
    print_type: bool = False,
    file: TextIO | str | None = None,
    ids: str = "CHAR",
    stop_on_name: bool = False,
    done: dict[Any, str] | None = None,
    print_storage: bool = False,
    print_clients: bool = False,
    used_ids: dict[Any, str] | None = None,
) -> TextIO | str | None:
    """Print in PyTensor's format. `print_clients` has no effect."""
    result = printing.debugprint(
        getattr(obj, "compiled", obj),
        depth,
        print_type,
        file=file,
        id_type=ids,
        stop_on_name=stop_on_name,
        done=done,
        print_storage=print_storage,
        used_ids=used_ids,
    )
    return None if file is None else result


def hex_digest(x: np.ndarray) -> str:
    """Return a digest of the contents, strides and shape of `x`."""
    return f"{hashlib.sha256(x.tobytes()).hexdigest()}|strides={x.strides}|shape={x.shape}"


def var_descriptor(obj: Variable | np.ndarray) -> str:
    """Return one line that describes `obj`, and is the same in every run of a program."""
    if isinstance(obj, np.ndarray):
        return f"<ndarray:{hex_digest(obj)}>"
    return " ".join(printing.debugprint(obj, file="str").split())
