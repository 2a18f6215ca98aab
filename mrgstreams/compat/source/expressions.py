"""Rewrites operators, subscripts, conversions and attributes to calls of run-time helpers.

In functions and loops, `guards` inlines a fast path for ordinary operands.
"""

import ast
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from mrgstreams.compat.source.guards import (
    ORDERINGS,
    Operand,
    OperatorTree,
    build_guard,
    call_resolver,
    get_literal,
    is_atomic,
    is_pure,
    replace_index_parts,
    split_index,
)
from mrgstreams.compat.source.inference import INTEGER, UNKNOWN, TypeInference, find_bound_names
from mrgstreams.compat.source.nodes import (
    call_helper,
    find_names,
    format_helper_name,
    load_name,
    store_name,
)

# A function that uses one of these would see the temporary variables.
_LOCALS_READERS = frozenset({"locals", "vars", "dir", "inspect", format_helper_name("exec")})
# With one of these, a module may assign a global that its source does not name.
_GLOBALS_WRITERS = _LOCALS_READERS | {"*", "globals", "exec", "execfile", "setattr", "__main__"}
# Numba compiles a function's bytecode, with promotion rules of its own.
_NUMBA_DECORATORS = frozenset({"jit", "njit", "autojit", "vectorize", "guvectorize", "cfunc"})


def _is_compiled_by_numba(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    decorators = (getattr(node, "func", node) for node in function.decorator_list)
    return any(
        getattr(node, "id", getattr(node, "attr", None)) in _NUMBA_DECORATORS
        and not ast.unparse(node).startswith(("np.", "numpy.", "jax."))
        for node in decorators
    )


class ExpressionRewriter(ast.NodeTransformer):
    """Rewrites a legacy module's expressions, with the helpers that `namespaces` defines.

    `prefix` selects the dialect's helpers. `attributes` and `conversions` are the names of the
    attributes and builtin types that have one. With `floors_division`, `/` floors integers.
    """

    def __init__(
        self,
        prefix: str,
        attributes: Collection[str],
        conversions: Collection[str],
        floors_division: bool,
    ) -> None:
        self.prefix = prefix
        self.attributes = attributes
        self.conversions = conversions
        self.floors_division = floors_division
        self.allows_temporaries = True  # whether `:=` is valid and invisible in this context
        self.is_repeated = False  # whether this context is in a function or a loop
        self.is_in_iterable = False  # of a comprehension, where even a lambda must not use `:=`
        self.temporary_count = 0  # of the enclosing expressions, whose values are still needed
        self.chain_count = 0

    def rewrite(self, tree: ast.AST, has_new_globals: bool) -> None:
        """Rewrite `tree` in place. `has_new_globals` means that only it assigns its globals."""
        self.shadowed_names = frozenset(
            name for node in ast.walk(tree) for name in find_bound_names(node)
        )
        is_private = _GLOBALS_WRITERS.isdisjoint(self.shadowed_names | find_names(tree, ast.Load))
        self.inference = self._infer_types(tree if has_new_globals and is_private else None)
        self.visit(tree)

    def _infer_types(self, scope: ast.AST | None) -> TypeInference:
        return TypeInference(scope, self.shadowed_names, self.floors_division)

    # Contexts

    @contextmanager
    def _override(self, **attributes: object) -> Iterator[None]:
        previous = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        yield
        vars(self).update(previous)

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.pattern | ast.TypeAlias | ast.type_param | ast.arg):
            return node  # these allow only restricted expressions, or are annotations
        result = super().visit(node)
        if result is not node and isinstance(result, ast.AST):
            ast.copy_location(result, node)
        return result

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        if _is_compiled_by_numba(node):
            return node
        with self._override(allows_temporaries=False):
            self.visit(node.args)
            node.decorator_list = [*map(self._visit_expression, node.decorator_list)]
        is_private = _LOCALS_READERS.isdisjoint(find_names(node, ast.Load))
        inference = self._infer_types(node if is_private else None)
        with self._override(allows_temporaries=is_private, is_repeated=True, inference=inference):
            body = ast.Module(node.body, [])
            self.generic_visit(body)
            node.body = body.body
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        with self._override(allows_temporaries=False):
            self.visit(node.args)
        with self._override(
            allows_temporaries=not self.is_in_iterable,
            is_repeated=True,
            inference=self._infer_types(None),
        ):
            node.body = self._visit_expression(node.body)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self._visit_expression(node.value)
        return node

    def _visit_without_temporaries(self, node: ast.AST) -> ast.AST:
        with self._override(allows_temporaries=False, inference=self._infer_types(None)):
            return self.generic_visit(node)

    # A generator would share its temporaries with the enclosing function, which runs in between.
    visit_ClassDef = visit_GeneratorExp = visit_Expression = _visit_without_temporaries

    def _visit_loop(self, node: ast.AST) -> ast.AST:
        with self._override(is_repeated=True):
            return self.generic_visit(node)

    visit_For = _visit_loop

    def visit_While(self, node: ast.While) -> ast.AST:
        with self._override(is_repeated=True):
            return self.visit_If(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        with self._override(allows_temporaries=False, is_in_iterable=True):
            node.iter = self._visit_expression(node.iter)
        node.ifs = [*map(self._visit_expression, node.ifs)]
        return node

    def _visit_expression(self, node: ast.expr) -> ast.expr:
        result = self.visit(node)
        assert isinstance(result, ast.expr)
        return result

    # Operands

    def _visit_operands(self, *nodes: ast.expr) -> tuple[list[ast.expr], list[Operand] | None]:
        """Return the rewritten `nodes`, and their operands if a guard can be inlined."""
        rewritten, operands = [], []
        temporary_count = self.temporary_count
        for index, node in enumerate(nodes):
            # A later operand with side effects might rebind this one's name.
            is_stable = get_literal(node) or (is_atomic(node) and all(map(is_pure, nodes[index:])))
            types = self.inference.infer(node)
            with self._override(temporary_count=temporary_count):
                value = self._visit_expression(node)
            rewritten.append(value)
            if is_stable:
                operands.append(Operand(value, None, types))
            else:
                operands.append(Operand(value, format_helper_name(f"t{temporary_count}"), types))
                temporary_count += 1
        needs_temporaries = temporary_count > self.temporary_count
        is_inlined = self.is_repeated and (self.allows_temporaries or not needs_temporaries)
        return rewritten, operands if is_inlined else None

    # Operators

    def _rewrite_operation(
        self, left: ast.expr, operator: ast.operator | ast.cmpop, right: ast.expr, in_place: bool
    ) -> ast.expr:
        tree = OperatorTree(left, operator, right, in_place, self.prefix, self.floors_division)
        is_numeric = all(object not in self.inference.infer(leaf) for leaf in tree.leaves)
        values, operands = self._visit_operands(*tree.leaves)
        if is_numeric and not tree.has_classic_division:
            return tree.build_fast_path([Operand(value, None, UNKNOWN) for value in values])
        if operands is None or not tree.has_fast_path:
            return tree.build_slow_path(values)
        return tree.build_guarded(operands)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._rewrite_operation(node.left, node.op, node.right, in_place=False)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if not all(isinstance(op, (ast.Eq, ast.NotEq, *ORDERINGS)) for op in node.ops):
            return self.generic_visit(node)
        if not self.allows_temporaries and not all(map(is_atomic, node.comparators[:-1])):
            return self.generic_visit(node)  # splitting the chain would evaluate an operand twice
        comparisons, left = [], node.left
        for operator, right in zip(node.ops, node.comparators, strict=True):
            next_left = right
            if right is not node.comparators[-1] and not is_atomic(right):
                self.chain_count += 1
                name = format_helper_name(f"middle{self.chain_count}")
                right, next_left = ast.NamedExpr(store_name(name), right), load_name(name)
            comparisons.append(self._rewrite_operation(left, operator, right, in_place=False))
            left = next_left
        return comparisons[0] if len(comparisons) == 1 else ast.BoolOp(ast.And(), comparisons)

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        """Split `a[i] += b` so that `a` and `i` are still evaluated once."""
        statements: list[ast.stmt] = []
        temporaries: list[ast.expr] = []

        def evaluate_once(value: ast.expr, label: str) -> ast.expr:
            if get_literal(value) or (is_atomic(value) and is_pure(node.value)):
                return value
            name = format_helper_name(label)
            statements.append(ast.Assign([store_name(name)], self._visit_expression(value)))
            temporaries.append(ast.Name(name, ast.Del()))
            return load_name(name)

        target = node.target
        current: ast.expr
        if isinstance(target, ast.Name):
            current = load_name(target.id)
        elif isinstance(target, ast.Attribute):
            target.value = evaluate_once(target.value, "target")
            current = ast.Attribute(target.value, target.attr, ast.Load())
        else:
            target.value = evaluate_once(target.value, "target")
            target.slice = evaluate_once(target.slice, "index")
            current = ast.Subscript(target.value, target.slice, ast.Load())
        ast.copy_location(current, target)
        value = self._rewrite_operation(current, node.op, node.value, in_place=True)
        statements.append(ast.Assign([self._visit_expression(target)], value))
        if temporaries:
            statements.append(ast.Delete(temporaries))
        return [ast.copy_location(statement, node) for statement in statements]

    # Conditions

    def visit_If(self, node: ast.If | ast.IfExp | ast.While | ast.Assert) -> ast.AST:
        condition, node.test = self._rewrite_condition(node.test), ast.Constant(None)
        self.generic_visit(node)
        node.test = condition
        return node

    visit_IfExp = visit_Assert = visit_If

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        is_negation = isinstance(node.op, ast.Not)
        node.operand = (self._rewrite_condition if is_negation else self._visit_expression)(
            node.operand
        )
        return node

    def _rewrite_condition(self, node: ast.expr) -> ast.expr:
        """Make an empty array false, and also `array == None`, as it was before NumPy 1.13."""
        match node:
            case ast.BoolOp():
                node.values = [*map(self._rewrite_condition, node.values)]
                return node
            case ast.Compare(ops=[ast.Eq() | ast.NotEq()], comparators=[ast.Constant(value=None)]):
                node.left = call_helper("hide_array", self._visit_expression(node.left))
                return node
            case ast.Name() | ast.Attribute() | ast.Subscript():
                (value,), operands = self._visit_operands(node)
                if operands is None:
                    return ast.copy_location(call_helper("convert_condition", value), node)
                guard = build_guard(operands, "CONDITION_TYPES", INTEGER)
                converted = call_helper("convert_condition", operands[0].release())
                return ast.copy_location(ast.IfExp(guard, operands[0].read(), converted), node)
        return self._visit_expression(node)

    # Subscripts, attributes and conversions

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Store):
            return self._rewrite_store(node)
        parts = [part for part in split_index(node.slice) if not get_literal(part)]
        is_integral = all(self.inference.infer(part) == INTEGER for part in parts)
        if is_integral or isinstance(node.ctx, ast.Del):
            return self.generic_visit(node)
        values, operands = self._visit_operands(node.value, *parts)

        def build_index(expressions: list[ast.expr]) -> ast.expr:
            return replace_index_parts(node.slice, dict(zip(parts, expressions, strict=True)))

        if operands is None or any(isinstance(part, ast.Starred) for part in parts):
            return call_resolver("resolve_index", values[0], build_index(values[1:]))
        container, *keys = operands
        index = build_index([key.read() for key in keys])
        converted = call_helper("convert_index", container.read(), index)
        guarded = ast.IfExp(build_guard(keys, "INDEX_TYPES", INTEGER), index, converted)
        return ast.Subscript(container.assign(), guarded, ast.Load())

    def _rewrite_store(self, node: ast.Subscript) -> ast.AST:
        node.slice = self._visit_expression(node.slice)
        if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
            node.value = self._visit_expression(node.value)
            return node
        (value,), operands = self._visit_operands(node.value)
        if operands is None:
            node.value = call_helper("wrap_target", value)
        else:
            (container,) = operands
            guard = build_guard([container], "CONTAINER_TYPES")
            wrapped = call_helper("wrap_target", container.release())
            node.value = ast.IfExp(guard, container.read(), wrapped)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr in self.attributes and isinstance(node.ctx, ast.Load):
            return call_helper(f"{self.prefix}_get_{node.attr}", node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_numeric = all(object not in self.inference.infer(each) for each in (node, *node.args))
        self.generic_visit(node)
        if is_numeric:
            return node
        name = getattr(node.func, "id", getattr(node.func, "attr", None))
        if name == "bool" and len(node.args) == 1 and not isinstance(node.args[0], ast.Starred):
            node.args = [call_helper("convert_condition", *node.args)]
        if name in self.conversions and len(node.args) == 1 and not node.keywords:
            (argument,) = node.args
            if not isinstance(argument, ast.Starred):
                return call_helper(f"{self.prefix}_convert", node.func, argument)
        return node
