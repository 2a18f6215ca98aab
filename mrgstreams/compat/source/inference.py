"""Finds the variables that only ever hold Python numbers, whose operators need no type guard.

The analysis is flow-insensitive: a variable's types are the union over all its assignments.
"""

import ast
from collections.abc import Iterator

# The possible types of a value: `int`, `float` (any other Python number) and `object` (unknown).
type TypeSet = frozenset[type]

INTEGER: TypeSet = frozenset({int})
FLOAT: TypeSet = frozenset({float})
UNKNOWN: TypeSet = frozenset({object})

_BUILTIN_RESULTS = {"len": INTEGER, "int": INTEGER, "float": FLOAT}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def find_bound_names(node: ast.AST) -> Iterator[str]:
    """Yield the names that `node` itself binds, or declares to be another scope's."""
    match node:
        case (
            ast.Name(id=name, ctx=ast.Store())
            | ast.arg(arg=name)
            | ast.MatchMapping(rest=str(name))
        ):
            yield name
        case ast.alias(name=name, asname=alias):
            yield alias or name.partition(".")[0]
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            yield from names
        case _ if isinstance(defined_name := getattr(node, "name", None), str):
            yield defined_name  # a definition, an exception handler or a capture pattern


def _walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the descendants of `node`. Of a nested scope, yield what may bind a name outside."""
    for child in ast.iter_child_nodes(node):
        yield child
        if isinstance(child, _SCOPES):
            escapes = (ast.Global, ast.Nonlocal)
            yield from (each for each in ast.walk(child) if isinstance(each, escapes))
        else:
            yield from _walk_scope(child)


class TypeInference:
    """The types of the variables and expressions of `scope`, or of no variable without one.

    `shadowed_names` are bound somewhere in the module, and so may not refer to builtins.
    """

    def __init__(
        self, scope: ast.AST | None, shadowed_names: frozenset[str], floors_division: bool
    ) -> None:
        self.shadowed_names = shadowed_names
        self.floors_division = floors_division
        assignments: list[tuple[str, ast.expr]] = []
        values: dict[ast.AST, ast.expr] = {}  # for a target, an expression of the same type
        self.variables: dict[str, TypeSet] = {}
        for node in _walk_scope(scope) if scope else ():
            values.update(self._find_values(node))
            for name in find_bound_names(node):
                self.variables.setdefault(name, frozenset())
                assignments.append((name, values.get(node, ast.Constant(None))))
        is_changed = True
        while is_changed:
            is_changed = False
            for name, value in assignments:
                if not (types := self.infer(value)) <= self.variables[name]:
                    self.variables[name] |= types
                    is_changed = True

    def _get_builtin_name(self, node: ast.expr) -> str | None:
        """Return the name of the builtin that `node` calls, if it does."""
        name = getattr(node.func, "id", None) if isinstance(node, ast.Call) else None
        return None if name in self.shadowed_names else name

    def _find_values(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                if not any(isinstance(each, ast.Starred) for each in (*targets, *values)):
                    yield from zip(targets, values, strict=False)
            case ast.Assign(targets=targets, value=value):
                yield from ((target, value) for target in targets)
            case ast.AugAssign(target=ast.Name(id=name) as target, op=operator, value=value):
                yield target, ast.BinOp(ast.Name(name, ast.Load()), operator, value)
            case ast.For(target=target, iter=iterable):
                builtin = self._get_builtin_name(iterable)
                if builtin in ("range", "xrange"):
                    yield target, ast.Constant(0)
                elif builtin == "enumerate" and isinstance(target, ast.Tuple) and target.elts:
                    yield target.elts[0], ast.Constant(0)

    def infer(self, node: ast.expr) -> TypeSet:
        """Return the possible types of `node`."""
        match node:
            case ast.Constant(value=value) if type(value) in (int, float, complex):
                return INTEGER if type(value) is int else FLOAT
            case ast.Name(id=name):
                return self.variables.get(name, UNKNOWN)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
                return self.infer(operand)
            case ast.BinOp(left=left, op=operator, right=right):
                right_types = self.infer(right)
                return frozenset(
                    result
                    for left_type in self.infer(left)
                    for right_type in right_types
                    for result in self._apply({left_type, right_type}, operator)
                )
        return _BUILTIN_RESULTS.get(self._get_builtin_name(node) or "", UNKNOWN)

    def _apply(self, operand_types: set[type], operator: ast.operator) -> TypeSet:
        if object in operand_types:
            return UNKNOWN
        if float in operand_types or (isinstance(operator, ast.Div) and not self.floors_division):
            return FLOAT
        return INTEGER | FLOAT if isinstance(operator, ast.Pow) else INTEGER
