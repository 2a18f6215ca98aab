"""Keeping the values of shared variables on the device between calls.

A shared variable's storage cell is a list that every function holds and reads directly, in C under
the CVM linker. So the cell of a device-resident value holds a `DeviceValue`, and PyTensor's two
readers of cells, `Container.value` and `Function.__call__`, first move that value back to the host.
"""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray
from pytensor.compile.executor import Function
from pytensor.link.basic import Container

from mrgstreams.linkers.xla.runtime import Device, check_not_forked

type Cell = list[Any]

# Held for a whole call, which donates, and so invalidates, the arrays of the variables it updates.
device_lock = threading.RLock()


class DeviceValue:
    """The contents of a cell whose array is on `device`. It copies and pickles as a NumPy array."""

    __slots__ = ("array", "device")

    def __init__(self, array: jax.Array, device: Device) -> None:
        self.array, self.device = array, device

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        check_not_forked()
        with device_lock:
            return np.array(self.array, dtype)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def read_cell(cell: Cell) -> Any:
    """Return the contents of `cell`, bypassing the accessors of a list subclass."""
    return list.__getitem__(cell, 0)


def write_cell(cell: Cell, value: object) -> None:
    list.__setitem__(cell, 0, value)


def copy_to_device(value: NDArray[Any] | jax.Array, device: Device) -> jax.Array:
    """Return a device array that shares no memory with `value`."""
    if device.platform == "cpu":  # whose arrays adopt an aligned NumPy buffer
        value = np.array(value)
    return jax.device_put(value, device).block_until_ready()


def move_to_host(cell: Cell) -> None:
    """Replace a `DeviceValue` in `cell` by a NumPy array, which the caller may then modify."""
    if type(read_cell(cell)) is DeviceValue:
        check_not_forked()
        with device_lock:
            write_cell(cell, np.asarray(read_cell(cell)))


@cache
def install_host_hooks(device_vm_type: type) -> None:
    """Make containers, and functions whose VM is not a `device_vm_type`, see NumPy arrays."""
    accessor: property = vars(Container)["value"]
    call_function: Callable[..., Any] = Function.__call__

    def get_host_value(container: Container) -> Any:
        move_to_host(container.storage)
        return accessor.__get__(container)

    @wraps(call_function)
    def call_with_host_values(function: Function, /, *args: Any, **kwargs: Any) -> Any:
        if type(function.vm) is not device_vm_type:
            for container in function.input_storage:
                move_to_host(container.storage)
        return call_function(function, *args, **kwargs)

    Container.value = Container.data = property(get_host_value, accessor.fset)
    Function.__call__ = call_with_host_values
