"""The eager interface, which returns arrays and does not import PyTensor."""

from typing import TYPE_CHECKING, Any

from mrgstreams.distributions.request import Options, RequestBuilder
from mrgstreams.engine.device import format_device, parse_device
from mrgstreams.engine.seeding import Seed
from mrgstreams.planning import extract_output, get_plan
from mrgstreams.sequential import SequentialSampler

if TYPE_CHECKING:  # the same methods, with overloads that give the type of each result on the CPU
    from mrgstreams._overloads import TypedSampler
else:
    TypedSampler = SequentialSampler


class Generator(TypedSampler):
    """Draws NumPy arrays and scalars, or with `device="cuda"` arrays on a GPU.

    `seed` is an integer, a pair of integers, a `numpy.random.SeedSequence`, or None for entropy.
    Each draw reserves its own stream, so threads may share a generator.
    """

    def __init__(self, seed: Seed = None, device: str = "cpu") -> None:
        super().__init__(seed)
        self._device = parse_device(device)

    @property
    def device(self) -> str:
        return format_device(self._device)

    def __repr__(self) -> str:
        return f"<mrgstreams.Generator on {self.device}, at stream {self.sequence.start.tolist()}>"

    def _draw(
        self,
        request_builder: RequestBuilder,
        size: Any,
        arguments: tuple[Any, ...],
        options: Options,
    ) -> Any:
        out = None
        if "out" in options:
            out, size = extract_output(request_builder, self._device, size, options)
        plan = get_plan(request_builder, self._device, size, arguments, options)
        return plan.execute(self.sequence.start, arguments, out, size)
