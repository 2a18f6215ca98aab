"""The names of `theano.sandbox.rng_mrg`."""

from typing import Any, ClassVar

import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.tensor import TensorVariable

from mrgstreams.distributions.request import Options
from mrgstreams.distributions.uniform import UNIFORM
from mrgstreams.engine.device import Device
from mrgstreams.engine.kernel import Array, Source
from mrgstreams.engine.state import (
    M1,
    M2,
    STREAM_SPACING,
    SUBSTREAM_SPACING,
    jump_state,
    validate_states,
)
from mrgstreams.ops import graph
from mrgstreams.streams import MRG_RandomStreams, guess_n_streams

__all__ = [
    "M1",
    "M2",
    "GPU_mrg_uniform",
    "MRG_RandomStream",
    "MRG_RandomStreams",
    "ff_2p72",
    "ff_2p134",
    "guess_n_streams",
    "mrg_uniform",
]

MRG_RandomStream = MRG_RandomStreams


def ff_2p134(rstate: ArrayLike) -> Array:
    """Return `rstate` advanced by 2**134 steps, to the start of the next stream."""
    return jump_state(validate_states(rstate, "rstate", ndim=1), STREAM_SPACING)


def ff_2p72(rstate: ArrayLike) -> Array:
    """Return `rstate` advanced by 2**72 steps, to the start of the next substream."""
    return jump_state(validate_states(rstate, "rstate", ndim=1), SUBSTREAM_SPACING)


class mrg_uniform:
    """Theano's uniform op, for callers that manage the state themselves."""

    _device: ClassVar[Device] = None

    @classmethod
    def new(cls, rstate: Any, ndim: int | None, dtype: Any, size: Any) -> list[TensorVariable]:
        """Return `[next_rstate, sample]` for `rstate`, an int32 tensor of shape `(n, 6)`."""
        options = Options(ndim=ndim, dtype=dtype)
        request, _ = graph.build_symbolic_request(
            UNIFORM, size, (0.0, 1.0), options, like_theano=True
        )
        return graph.apply_draw(request, pt.as_tensor_variable(rstate), Source.ADVANCE, cls._device)


class GPU_mrg_uniform(mrg_uniform):
    """`mrg_uniform` on CUDA device 0, with the same numbers."""

    _device = 0
