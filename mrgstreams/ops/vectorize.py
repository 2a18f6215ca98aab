"""Making `vectorize_graph` raise where it would give a whole batch the same fresh noise.

A `Key` with an explicit seed is a pure function, so its draws are vectorized like any other op.
"""

from collections.abc import Sequence

from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.scan.op import Scan
from pytensor.tensor.random.op import RNGConsumerOp

from mrgstreams.engine.kernel import Source
from mrgstreams.ops import internals
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.scan.inner_graph import InnerGraph

_SHARED_NOISE_MESSAGE = (
    "vectorizing this draw would give every member of the batch the same noise; draw with the "
    "batched size instead, or vectorize over i in key.fold_in(i) or over a Key's seed"
)


@internals.register_vectorize(Draw)
def _vectorize_draw(op: Draw, node: Apply, *inputs: Variable) -> Apply | Sequence[Variable]:
    words = inputs[0]
    if op.spec.source != Source.SEED or (
        not _is_batched(words, node.inputs[0]) and _is_random_key(words)
    ):
        raise NotImplementedError(_SHARED_NOISE_MESSAGE)
    return internals.vectorize_with_blockwise(op, node, *inputs)


_default_vectorize_scan = internals.get_vectorize_function(Scan)


@internals.register_vectorize(Scan)
def _vectorize_scan(op: Scan, node: Apply, *inputs: Variable) -> Apply | Sequence[Variable]:
    """Check the keys that enter the scan. A state that does is rejected by `find_uses`."""
    if _has_draw(node):
        graph, new_inputs = InnerGraph(node), dict(zip(node.inputs, inputs, strict=True))
        draws = list(filter(_has_draw, toposort(graph.outputs)))
        keys = {
            draw: draw.inputs[:1] if isinstance(draw.op, Draw) else draw.inputs for draw in draws
        }
        # The draws that only derive a key, as in `fold_in`, need not differ across the batch.
        derivations = set(toposort([value for words in keys.values() for value in words]))
        for draw in (draw for draw in draws if draw not in derivations):
            sources = [graph.ports[v].outer for v in graph_inputs(keys[draw]) if v in graph.ports]
            is_batched = any(_is_batched(new_inputs[source], source) for source in sources)
            if not is_batched and any(map(_is_random_key, sources)):
                raise NotImplementedError(_SHARED_NOISE_MESSAGE)
    return _default_vectorize_scan(op, node, *inputs)


def _has_draw(node: Apply) -> bool:
    if isinstance(node.op, HasInnerGraph):
        return any(map(_has_draw, toposort(node.op.inner_outputs)))
    return isinstance(node.op, Draw)


def _is_batched(value: Variable, original: Variable) -> bool:
    batch_ndim = getattr(value, "ndim", 0) - getattr(original, "ndim", 0)
    return batch_ndim > 0 and not all(value.type.broadcastable[:batch_ndim])


def _is_random_key(words: Variable) -> bool:
    """Return whether `words` depend on a PyTensor generator, as those of `Key.from_rng()` do."""
    return any(
        value.owner and isinstance(value.owner.op, RNGConsumerOp) for value in ancestors([words])
    )
