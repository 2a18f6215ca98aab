"""Builds the expressions that replace operators: a type guard, a fast path and a slow path.

A call costs several times as much as an operation on Python scalars, so `a[0] * x + x` becomes

    t0 * x + x
    if type(t0 := a[0]) in NUMBER_TYPES and type(x) in NUMBER_TYPES
    else call(*resolve_Add(call(*resolve_Mult(t0, x)), x))

A resolver returns a function of `operator` and its arguments. The operation thus runs in the
legacy module's frame, to which NumPy attributes its warnings.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mrgstreams.compat.source.inference import FLOAT, INTEGER, TypeSet
from mrgstreams.compat.source.nodes import (
    call_helper,
    load_helper,
    load_name,
    select_first,
    store_name,
)

ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_DISPLAYS = (ast.List, ast.Tuple, ast.Dict, ast.Set, ast.ListComp, ast.JoinedStr)
_SIDE_EFFECTS = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom, ast.comprehension)


def get_literal(node: ast.expr) -> ast.Constant | None:
    """Return the constant in `node` if that is a literal, with or without a sign."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        node = node.operand
    return node if isinstance(node, ast.Constant) else None


def is_atomic(node: ast.expr) -> bool:
    """Return whether `node` is a name or a literal."""
    return isinstance(node, ast.Name) or get_literal(node) is not None


def is_pure(node: ast.expr) -> bool:
    """Return whether `node` has no calls or assignments, so that its order does not matter."""
    return not any(isinstance(child, _SIDE_EFFECTS) for child in ast.walk(node))


def _is_literal_of(node: ast.expr, *types: type) -> bool:
    literal = get_literal(node)
    return literal is not None and isinstance(literal.value, types)


def _may_be_number(node: ast.expr) -> bool:
    if get_literal(node):
        return _is_literal_of(node, int, float, complex)
    return not isinstance(node, _DISPLAYS)


class Operand(NamedTuple):
    """An expression that is evaluated once, into `temporary` unless it can be repeated."""

    value: ast.expr
    temporary: str | None
    types: TypeSet

    def assign(self) -> ast.expr:
        return (
            ast.NamedExpr(store_name(self.temporary), self.value) if self.temporary else self.value
        )

    def read(self) -> ast.expr:
        return load_name(self.temporary) if self.temporary else self.value

    def release(self) -> ast.expr:
        """Return the last read, which clears the temporary: it may refer to a large array."""
        if not self.temporary:
            return self.value
        return select_first(
            self.read(), ast.NamedExpr(store_name(self.temporary), ast.Constant(None))
        )


def _test_type(value: ast.expr, types: str) -> ast.expr:
    return ast.Compare(call_helper("type", value), [ast.In()], [load_helper(types)])


def _join_tests(tests: list[ast.expr]) -> ast.expr:
    if len(tests) > 1:
        return ast.BoolOp(ast.And(), tests)
    return tests[0] if tests else ast.Constant(True)


def build_guard(
    operands: Sequence[Operand], types: str, accepted: TypeSet = frozenset()
) -> ast.expr:
    """Return a test that assigns all `operands`, and whether the helper `types` has their types.

    An operand needs no test if its inferred types are among those `accepted`.
    """
    tested = [each for each in operands if not (get_literal(each.value) or each.types <= accepted)]
    assigned = [each for each in operands if each.temporary]
    # No test may fail before the last assignment, so the earlier ones are in tests of identity.
    last = assigned.pop() if assigned and assigned[-1] in tested else None
    tests: list[ast.expr] = [
        ast.Compare(each.assign(), [ast.Is()], [each.read()]) for each in assigned
    ]
    if last:
        tests.append(_test_type(last.assign(), types))
    reads = {ast.dump(each.read()): each.read() for each in tested if each is not last}
    return _join_tests([*tests, *(_test_type(read, types) for read in reads.values())])


def call_resolver(name: str, *arguments: ast.expr) -> ast.expr:
    return call_helper("call", ast.Starred(call_helper(name, *arguments), ast.Load()))


class _Operation(NamedTuple):
    """A node of an `OperatorTree`. A child that is a leaf is its index among the leaves."""

    left: "_Operation | int"
    operator: ast.operator | ast.cmpop
    right: "_Operation | int"


class OperatorTree:
    """An operator, with the nested arithmetic that can share its guard.

    `prefix` selects the dialect's resolvers. With `floors_division`, `/` floors integers.
    """

    def __init__(
        self,
        left: ast.expr,
        operator: ast.operator | ast.cmpop,
        right: ast.expr,
        in_place: bool,
        prefix: str,
        floors_division: bool,
    ) -> None:
        self.in_place = in_place
        self.prefix = prefix
        self.floors_division = floors_division
        self.leaves: list[ast.expr] = []
        self.operators: list[ast.AST] = [operator]
        # The leaves are evaluated before any operator, which only pure leaves cannot notice.
        is_merged = all(is_pure(node) and _may_be_number(node) for node in (left, right))
        self.root = _Operation(self._add(left, is_merged), operator, self._add(right, is_merged))
        self.has_classic_division = any(map(self._is_classic, self.operators))
        self.accepts_strings = all(
            isinstance(each, ast.Add | ast.Eq | ast.NotEq) for each in self.operators
        )
        self.has_fast_path = not isinstance(operator, ast.MatMult) and all(
            _may_be_number(leaf) or (self.accepts_strings and _is_literal_of(leaf, str))
            for leaf in self.leaves
        )

    def _add(self, node: ast.expr, is_merged: bool) -> _Operation | int:
        if (
            is_merged
            and isinstance(node, ast.BinOp)
            and not isinstance(node.op, ast.MatMult)
            and all(map(_may_be_number, (node.left, node.right)))
            # The fast path repeats the operands of a division, so nested ones grow exponentially.
            and not (self._is_classic(node.op) and self._count_divisions(node) > 2)
        ):
            self.operators.append(node.op)
            return _Operation(self._add(node.left, True), node.op, self._add(node.right, True))
        self.leaves.append(node)
        return len(self.leaves) - 1

    def _is_classic(self, operator: ast.AST) -> bool:
        return self.floors_division and isinstance(operator, ast.Div)

    def _count_divisions(self, node: ast.AST) -> int:
        return sum(map(self._is_classic, ast.walk(node)))

    def build_slow_path(self, values: Sequence[ast.expr]) -> ast.expr:
        """Return calls of resolvers, on the expressions `values` for the leaves."""

        def build(node: _Operation | int) -> ast.expr:
            if isinstance(node, int):
                return values[node]
            name = "ClassicDiv" if self._is_classic(node.operator) else type(node.operator).__name__
            in_place = "in_place_" * (self.in_place and node is self.root)
            resolver = f"{self.prefix}_resolve_{in_place}{name}"
            return call_resolver(resolver, build(node.left), build(node.right))

        return build(self.root)

    def build_guarded(self, operands: Sequence[Operand]) -> ast.expr:
        """Return the guard with both paths, on `operands` for the leaves."""
        types = "SCALAR_TYPES" if self.accepts_strings else "NUMBER_TYPES"
        if self.has_classic_division:
            types = "DIVISIBLE_TYPES"
        fast_path = self.build_fast_path(operands)
        slow_path = self.build_slow_path([operand.release() for operand in operands])
        return ast.IfExp(build_guard(operands, types, INTEGER | FLOAT), fast_path, slow_path)

    def build_fast_path(self, operands: Sequence[Operand]) -> ast.expr:
        """Return the operators themselves, on `operands` for the leaves."""
        return self._build_fast_path(self.root, operands)

    def _build_fast_path(self, node: _Operation | int, operands: Sequence[Operand]) -> ast.expr:
        if isinstance(node, int):
            return operands[node].read()
        left, right = (self._build_fast_path(child, operands) for child in (node.left, node.right))
        if isinstance(node.operator, ast.cmpop):
            return ast.Compare(left, [node.operator], [right])
        result = ast.BinOp(left, node.operator, right)
        if not self._is_classic(node.operator):
            return result
        determinants = [*self._find_type_determinants(node, operands)]
        if any(types == FLOAT for _, types in determinants):
            return result
        tests: list[ast.expr] = [
            ast.Compare(call_helper("type", value), [ast.Is()], [load_helper("int")])
            for value, types in determinants
            if types != INTEGER and not get_literal(value)
        ]
        return ast.IfExp(_join_tests(tests), ast.BinOp(left, ast.FloorDiv(), right), result)

    def _find_type_determinants(
        self, node: _Operation | int, operands: Sequence[Operand]
    ) -> Iterator[tuple[ast.expr, TypeSet]]:
        """Yield expressions, with their types, that are all integers just when `node` is one."""
        if isinstance(node, int):
            yield operands[node].read(), operands[node].types
        elif isinstance(node.operator, ast.Pow):
            yield self._build_fast_path(node, operands), INTEGER | FLOAT
        else:
            yield from self._find_type_determinants(node.left, operands)
            yield from self._find_type_determinants(node.right, operands)


def split_index(index: ast.expr) -> list[ast.expr]:
    """Return the bounds of the slices in `index`, and its other items."""
    if isinstance(index, ast.Tuple):
        return [part for item in index.elts for part in split_index(item)]
    if isinstance(index, ast.Slice):
        return [bound for bound in (index.lower, index.upper, index.step) if bound]
    return [index]


def replace_index_parts(index: ast.expr, replacements: Mapping[ast.expr, ast.expr]) -> ast.expr:
    """Return a copy of `index`, with `replacements` for some results of `split_index`."""
    if isinstance(index, ast.Tuple):
        items = [replace_index_parts(item, replacements) for item in index.elts]
        return ast.Tuple(items, ast.Load())
    if isinstance(index, ast.Slice):
        bounds = (index.lower, index.upper, index.step)
        return ast.Slice(*(bound and replacements.get(bound, bound) for bound in bounds))
    return replacements.get(index, index)
