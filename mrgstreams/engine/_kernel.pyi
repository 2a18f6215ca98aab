from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

class BroadcastError(ValueError, NotImplementedError): ...

CHECK_SIZE_ADDRESS: int
DRAW_ADDRESS: int
INSTRUCTION_SETS: tuple[str, ...]  # those that this processor has, slowest first
TYPES: tuple[str, ...]
DISTRIBUTIONS: tuple[tuple[str, str, tuple[tuple[str, str, int], ...]], ...]
M1: int
M2: int
STREAM_LOG2: int
SUBSTREAM_LOG2: int
MAX_NSTREAMS: int
LANES: int
JUMP_TABLES: bytes
TAKE_ITEMS: int
BY_VALUE: int
XLA_CUDA_HANDLER: object
XLA_CUDA_BLOCKING_HANDLER: object
XLA_CPU_HANDLER: object
REPORT_BYTES: int

def draw(
    spec: bytes,
    state: NDArray[Any],
    size: Any,
    parameters: tuple[Any, ...],
    rows: NDArray[Any] | None,
    out: NDArray[Any] | None,
    /,
) -> Any:
    """Return `out`, or a new array, filled with the draw.

    Accepts ints, floats, tuples of ints, and scalars or aligned arrays of int64, float32 or
    float64; anything else is a TypeError. `size=None` is the broadcast shape of `parameters`.
    """

def draw_sample(spec: bytes, state: NDArray[Any], size: Any, parameters: tuple[Any, ...], /) -> Any:
    """As `draw` without `rows` and `out`, but a 0-d result is a NumPy scalar."""

def cache_plans[Plan](
    create_plan: Callable[..., Plan],
    plans: dict[Any, Plan],
    forwarding_builders: dict[Any, int],
    /,
) -> Callable[[Any, int | None, Any, tuple[Any, ...], Any], Plan]:
    """Return `get_plan(request_builder, device, size, arguments, options)`.

    It returns `plans[key]`, or on a miss `create_plan(key, request_builder, ...)`. The key has the
    options, the rank of `size`, and the type or dtype of each argument. Unless the builder has
    an index in `forwarding_builders`, it also has `size`, the scalars and the shapes of the arrays.
    It is None if the call has a value of another type, such as a list.
    """

class StreamReservation:
    """Advance `start` in place by `count` streams and yield its previous value.

    Roll back if the `with` body raises, unless another thread has advanced `start` since.
    """

    def __init__(self, start: NDArray[Any], count: int = 1, /) -> None: ...
    def __enter__(self) -> NDArray[Any]: ...
    def __exit__(self, *exception: object) -> None: ...

def check(
    spec: bytes, state: NDArray[Any] | None, size: Any, parameters: tuple[Any, ...], rows: Any, /
) -> int | None:
    """Raise any error that the draw is certain to, and return its word count if that is static.

    An unknown length is None, and an array of unknown values is given as its shape.
    """

def check_broadcast(
    name: str, shape: tuple[int | None, ...], size: tuple[int | None, ...], /
) -> None: ...
def hash(first: int, second: int, /) -> NDArray[Any]: ...
def skip(state: NDArray[Any], low: int, middle: int, high: int, /) -> NDArray[Any]: ...
def substreams(start: NDArray[Any], count: int, /) -> NDArray[Any]: ...
def advance(table: NDArray[Any], words: int, /) -> None: ...
def find_invalid(table: NDArray[Any], /) -> int: ...
def create_dlpack_capsule(
    owner: object,
    address: int,
    device: tuple[int, int],
    dtype: tuple[int, int],
    shape: tuple[int, ...],
    /,
) -> object: ...
def create_cursor() -> object:
    """Allocate the read position and the buffer of an `MRG31k3p`."""

def seek_cursor(cursor: object, capsule: object, start: NDArray[Any], offset: int, /) -> None:
    """Move `cursor` to value `offset` after the state `start`, and bind NumPy's `capsule` to it."""

def get_cursor_position(cursor: object, /) -> int:
    """Return the index of the next value, counted from the `start` of the last seek."""

def read_hashed_state(cursor: object, /) -> NDArray[Any]:
    """Consume two 64-bit values, and return the state that they hash to as a seed."""

def permute_list(items: list[Any], indices: NDArray[Any], /) -> None:
    """Reorder `items` in place. `indices` must be a contiguous int64 permutation."""

def configure(instruction_set: int, threads: int, /) -> None: ...
def set_main_thread(ident: int | None, /) -> None: ...
def call_keeping_subnormals(function: Callable[[], Any], /) -> Any: ...
def raise_for_report(report: bytes, /) -> None: ...
def create_report(error_type: type[Exception], message: str, /) -> bytes: ...
def bind_cuda_driver(get_address: Callable[[str], int], error: type[Exception], /) -> None: ...
def create_seek_tables() -> bytes: ...
def create_cuda_device(
    index: int,
    context: int,
    stream: int,
    seek_tables: int,
    report: int,
    error_flag: int,
    resident_thread_count: int,
    load_module: Callable[[bytes], None],
    /,
) -> object: ...
def add_cuda_module(device: object, key: bytes, handle: int, /) -> None: ...
def locate_cuda_memory(address: int, /) -> tuple[int, int] | None:
    """Return the context and the device index, or None if the driver does not know `address`.

    The context is 0 for memory that belongs to a device, as that from cudaMallocAsync does.
    """

def get_cuda_family(table_index: int, /) -> str: ...
def set_xla_device_opener(open_device: Callable[[int], object], /) -> None: ...

# The addresses of the state and the rows, or 0; then the address, index in TYPES and strides of
# each parameter, or None for one that is passed by value.
type DeviceArrays = tuple[int, int, list[tuple[int, int, tuple[int, ...]] | None]]

def draw_on_device[Output](
    device: object,
    allocate_output: Callable[[tuple[int, ...], int], Output],
    allocate_workspace: Callable[[int], object],
    spec: bytes,
    state: NDArray[Any],
    size: Any,
    parameters: tuple[Any, ...],
    rows: NDArray[Any] | None,
    device_arrays: DeviceArrays | None,
    /,
) -> Output | None:
    """Queue the draw into `allocate_output(shape, element_count)`, and return that.

    Both allocators return an object with an `address`. A parameter that the host does not have is
    given as its shape. Returns None, with nothing done, if the distribution has no kernel or an
    array is missing from `device_arrays`.
    """

def plan_launch(
    spec: bytes,
    state: NDArray[Any],
    size: Any,
    parameters: tuple[Any, ...],
    rows: Any,
    device_arrays: DeviceArrays,
    /,
) -> tuple[int, bool]:
    """Return the bytes of workspace, and whether a kernel can find an error. Needs no GPU."""

def take_on_device(
    device: object, type_index: int, items: int, indices: int, out: int, count: int, length: int, /
) -> None: ...
