"""The process-wide `MRG_RandomStreams`."""

from mrgstreams.engine.forks import register_after_fork
from mrgstreams.engine.seeding import canonicalize_seed
from mrgstreams.streams import MRG_RandomStreams

_generator = MRG_RandomStreams.from_seed()


def get_global_generator() -> MRG_RandomStreams:
    """Return the process-wide `from_seed` object, which is initially seeded from entropy."""
    return _generator


def _reseed_forked_child() -> None:
    """Give a forked process new entropy, unless the user has seeded or restored the generator."""
    if not _generator.sequence.restarted:
        _generator.default_instance_seed = canonicalize_seed(None)
        _generator.seed()
        _generator.sequence.restarted = False


register_after_fork(_reseed_forked_child)
