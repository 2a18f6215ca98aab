"""`theano.gof.graph`'s traversals. Libraries derive the order of their parameters from these."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from pytensor.graph import traversal
from pytensor.graph.basic import Apply, Variable


def walk[T](
    nodes: Iterable[T], expand: Callable[[T], Iterable[T] | None], bfs: bool = True
) -> Iterator[T]:
    """Yield each object reachable from `nodes` once. Objects are compared by identity."""
    pending, visited = deque(nodes), {}
    while pending:
        node = pending.popleft() if bfs else pending.pop()
        if id(node) not in visited:
            visited[id(node)] = node
            children = expand(node)
            yield node
            pending.extend(children or ())


def stack_search[T](
    start: Iterable[T],
    expand: Callable[[T], Iterable[T] | None],
    mode: str = "bfs",
    build_inv: bool = False,
) -> list[T] | tuple[list[T], dict[T, list[T]]]:
    """Return the objects in search order, and with `build_inv` also each one's predecessors."""
    if mode not in ("bfs", "dfs"):
        raise ValueError(f"mode must be 'bfs' or 'dfs', got {mode!r}")
    predecessors: dict[T, list[T]] = {}

    def expand_and_record(node: T) -> list[T]:
        children = list(expand(node) or ())
        for child in children:
            predecessors.setdefault(child, []).append(node)
        return children

    nodes = list(walk(start, expand_and_record if build_inv else expand, mode == "bfs"))
    return (nodes, predecessors) if build_inv else nodes


def ancestors(
    variable_list: Iterable[Variable], blockers: Collection[Variable] | None = None
) -> list[Variable]:
    blocked = set(blockers or ())

    def expand(variable: Variable) -> list[Variable] | None:
        return variable.owner.inputs[::-1] if variable.owner and variable not in blocked else None

    return list(walk(variable_list, expand, bfs=False))


def inputs(
    variable_list: Iterable[Variable], blockers: Collection[Variable] | None = None
) -> list[Variable]:
    return [variable for variable in ancestors(variable_list, blockers) if variable.owner is None]


def variables(i: Iterable[Variable], o: Iterable[Variable]) -> list[Variable]:
    """Return the variables between the inputs `i` and the outputs `o`, with unused outputs."""
    blocked = set(i)

    def expand(variable: Variable) -> list[Variable] | None:
        node = variable.owner
        return [*node.inputs, *node.outputs][::-1] if node and variable not in blocked else None

    return list(walk(o, expand, bfs=False))


def orphans(i: Collection[Variable], o: Iterable[Variable]) -> list[Variable]:
    """Return the variables with no owner that `o` depends on, other than `i`."""
    return [variable for variable in variables(i, o) if not variable.owner and variable not in i]


def variables_and_orphans(
    i: Collection[Variable], o: Collection[Variable]
) -> tuple[list[Variable], list[Variable]]:
    return variables(i, o), orphans(i, o)


def ops(i: Iterable[Variable], o: Iterable[Variable]) -> set[Apply]:
    return set(traversal.applys_between(i, o))


def list_of_nodes(inputs: Iterable[Variable], outputs: Iterable[Variable]) -> list[Apply]:
    """Return the nodes between `inputs` and `outputs`, breadth first from `outputs`."""
    blocked = set(inputs)

    def expand(node: Apply) -> list[Apply]:
        owners = (variable.owner for variable in node.inputs if variable.owner)
        return [owner for owner in owners if blocked.isdisjoint(owner.outputs)]

    return list(walk((output.owner for output in outputs), expand))


def io_toposort(
    inputs: Iterable[Variable], outputs: Iterable[Variable], orderings: Any = None
) -> list[Apply]:
    """Return the nodes in an order of execution that computes `outputs` from first to last."""
    if orderings:
        return traversal.io_toposort(inputs, outputs, orderings)
    return list(traversal.toposort(list(outputs)[::-1], inputs))
