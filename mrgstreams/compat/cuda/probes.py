"""The flags and functions with which libraries detect a GPU.

The back ends report that they are inactive, so a library avoids its own CUDA code. cuDNN reports
that it is available, since its functions work on every device.
"""

from mrgstreams.compat.configuration import use_device

cuda_available = False
cuda_enabled = False
pygpu = None
pygpu_activated = False


def use(device: str, force: bool = False, *_: object, **__: object) -> None:
    """Compile later functions for `device`."""
    use_device(device, force)


def dnn_available(context_name: str | None = None) -> bool:
    return True


dnn_available.msg = None  # type: ignore[attr-defined]


def version(raises: bool = True) -> int:
    """Return the last cuDNN version that `theano.gpuarray` supported."""
    return 7000


def get_header_and_library_versions() -> tuple[int, int]:
    """Return the last cuDNN version that `theano.sandbox.cuda` supported, twice."""
    return 5110, 5110
