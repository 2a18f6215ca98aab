"""Rewrites the AST of a Python 2 module for that version's scoping rules and class model."""

import ast
import re
from collections.abc import Iterator

from mrgstreams.compat.source.nodes import (
    FUTURE_FEATURES,
    call_helper,
    find_names,
    format_helper_name,
    load_helper,
    load_name,
    select_first,
    store_name,
)
from mrgstreams.compat.source.python2.strings import encode_string

_TUPLE_PARAMETER = re.compile(format_helper_name("tuple_([0-9a-f]+)"))
_EXCEPTION = format_helper_name("exception")
_CAPITALIZED_DTYPE = re.compile(r"Bool|U?Int(8|16|32|64)|Float(16|32|64)")
# The index of the dtype among the positional arguments of each function.
_DTYPE_INDICES = {
    "astype": 0,
    "dtype": 0,
    **dict.fromkeys(("array", "asarray", "ones", "zeros"), 1),
}
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp, ast.SetComp, ast.DictComp)


def rewrite_module(tree: ast.Module | ast.Expression, features: frozenset[str]) -> None:
    """Rewrite `tree` in place. `features` are the `__future__` features in effect."""
    _StatementRewriter().visit(tree)
    for scope in list(ast.walk(tree)):
        if isinstance(scope, ast.Module | ast.ClassDef | ast.FunctionDef):
            _decode_docstring(scope)
        if isinstance(scope, ast.ClassDef):
            _expose_class_variables(scope)
        elif isinstance(scope, ast.Module | ast.FunctionDef):
            _leak_comprehension_variables(scope)
        if isinstance(scope, ast.FunctionDef):
            _resolve_names_dynamically(scope)
    if isinstance(tree, ast.Module) and features:
        future_imports = [
            index
            for index, statement in enumerate(tree.body)
            if isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        ]
        if future_imports:
            value = ast.Constant(" ".join(sorted(features)))
            tree.body.insert(
                future_imports[-1] + 1, ast.Assign([store_name(FUTURE_FEATURES)], value)
            )


def _decode_docstring(scope: ast.Module | ast.ClassDef | ast.FunctionDef) -> None:
    """Replace a byte string that is a docstring with text, which the compiler requires."""
    match scope.body:
        case [ast.Expr(value=ast.Constant(value=str(text)) as docstring), *_]:
            docstring.value = encode_string(text).decode("utf-8", "replace")


def _is_helper_call(node: ast.AST | None, name: str) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == format_helper_name(name)


def _walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the descendants of `node` that are not in a nested scope."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _SCOPES):
            yield from _walk_scope(child)


def _create_lambda(names: list[str], body: ast.expr) -> ast.Lambda:
    parameters = [ast.arg(name) for name in names]
    return ast.Lambda(ast.arguments([], parameters, None, [], [], None, []), body)


def _find_tuple_parameters(arguments: ast.arguments) -> Iterator[tuple[ast.expr, ast.Name]]:
    """Yield the assignment target that each tuple parameter encodes, and the parameter."""
    for parameter in arguments.args:
        if match := _TUPLE_PARAMETER.fullmatch(parameter.arg):
            (assignment,) = ast.parse(f"{bytes.fromhex(match[1]).decode()} = 0").body
            assert isinstance(assignment, ast.Assign)
            for node in ast.walk(assignment):
                ast.copy_location(node, parameter)
            if isinstance(assignment.targets[0], ast.Name):  # only redundant parentheses
                parameter.arg = assignment.targets[0].id
            else:
                yield assignment.targets[0], load_name(parameter.arg)


def _rename_dtypes(call: ast.Call) -> None:
    """Replace the literal dtype names in `call` that NumPy has removed, such as "Float32"."""
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    arguments = call.args[_DTYPE_INDICES[name] :][:1] if name in _DTYPE_INDICES else []
    for node in (*arguments, *(each.value for each in call.keywords if each.arg == "dtype")):
        match node:
            case ast.Constant(value="string"):
                node.value = "str"
            case ast.Constant(value=str(dtype)) if _CAPITALIZED_DTYPE.fullmatch(dtype):
                node.value = dtype.lower()


class _StatementRewriter(ast.NodeTransformer):
    """Completes the conversions that `syntax` starts, and adapts class definitions."""

    def __init__(self) -> None:
        self.is_in_function = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        was_in_function, self.is_in_function = self.is_in_function, True
        self.generic_visit(node)
        self.is_in_function = was_in_function
        start = int(ast.get_docstring(node) is not None)
        node.body[start:start] = [
            ast.copy_location(ast.Assign([target], value), target)
            for target, value in _find_tuple_parameters(node.args)
        ]
        if any(isinstance(child, ast.Yield) for child in _walk_scope(node)):
            # A `StopIteration` ended the generator, where Python 3 raises a `RuntimeError`.
            handler = ast.ExceptHandler(load_name("StopIteration"), None, [ast.Return(None)])
            node.body[start:] = [ast.Try(node.body[start:], [handler], [], [])]
        # Python 2 only warned of a `global` statement after a use of the name.
        declarations = [child for child in _walk_scope(node) if isinstance(child, ast.Global)]
        if declarations:
            names = [name for declaration in declarations for name in declaration.names]
            for declaration in declarations:
                declaration.names = [format_helper_name("unused")]
            node.body.insert(start, ast.Global(names))
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        self.generic_visit(node)
        names = (getattr(child, "id", getattr(child, "attr", None)) for child in ast.walk(node.elt))
        return ast.copy_location(call_helper("stop_early", node), node) if "next" in names else node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        """Convert the lines of the iterable, or of the argument of `enumerate`, if it is a file."""
        self.generic_visit(node)
        function_name = getattr(getattr(node.iter, "func", None), "id", None)
        if isinstance(node.iter, ast.Call) and function_name == "enumerate":
            node.iter.args[:1] = [call_helper("iterate", each) for each in node.iter.args[:1]]
        elif function_name not in ("range", "xrange", "zip"):
            node.iter = call_helper("iterate", node.iter)
        return node

    visit_comprehension = visit_For

    def visit_Module(self, node: ast.Module) -> ast.AST:
        for declaration in _walk_scope(node):
            if isinstance(declaration, ast.Global):  # it has no effect, but may follow a use
                declaration.names = [format_helper_name("unused")]
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Let `exec code in locals()` create variables: Python 3's `locals()` is a snapshot."""
        self.generic_visit(node)
        if _is_helper_call(node, "exec") and ast.unparse(node.args[-1]) == "locals()":
            node.args[2:] = [call_helper("get_locals")]
        _rename_dtypes(node)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        loops = [
            ast.comprehension(target, ast.Tuple([value], ast.Load()), [], 0)
            for target, value in _find_tuple_parameters(node.args)
        ]
        if loops:
            node.body = ast.Subscript(ast.ListComp(node.body, loops), ast.Constant(0), ast.Load())
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """Assign the exception in the body, so that the target outlives the handler."""
        self.generic_visit(node)
        if isinstance(node.type, ast.Call) and _is_helper_call(node.type, "bind"):
            node.type, comprehension = node.type.args
            assert isinstance(comprehension, ast.ListComp)
            target = comprehension.generators[0].target
            value: ast.expr = load_name(_EXCEPTION)
            if isinstance(target, ast.Tuple | ast.List):
                value = ast.Attribute(value, "args", ast.Load())
            node.name = _EXCEPTION
            node.body.insert(0, ast.copy_location(ast.Assign([target], value), target))
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if self.is_in_function and node.names[0].name == "*":
            call = call_helper("exec", ast.Constant(ast.unparse(node)))
            return ast.copy_location(ast.Expr(call), node)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        if any(
            getattr(child, "id", getattr(child, "name", None)) == "__metaclass__"
            for child in _walk_scope(node)
        ):
            node.keywords.append(ast.keyword("metaclass", load_helper("create_class")))
        node.decorator_list.append(load_helper("adapt_class"))
        return node


def _find_comprehensions(node: ast.AST) -> Iterator[ast.ListComp]:
    """Yield the list comprehensions of a scope that are not inside another comprehension."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ListComp):
            yield child
        elif not isinstance(child, _SCOPES):
            yield from _find_comprehensions(child)


def _find_targets(comprehension: ast.ListComp) -> set[str]:
    return {
        name for loop in comprehension.generators for name in find_names(loop.target, ast.Store)
    }


def _find_free_names(node: ast.AST) -> set[str]:
    """Return the names that `node` reads, except in a list comprehension that binds them."""
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Store) else {node.id}
    names = set().union(*map(_find_free_names, ast.iter_child_nodes(node)))
    return names - _find_targets(node) if isinstance(node, ast.ListComp) else names


def _leak_comprehension_variables(scope: ast.Module | ast.FunctionDef) -> None:
    """Make a list comprehension assign its variables in `scope`, if `scope` reads them."""
    comprehensions = [
        comprehension
        for statement in scope.body
        for comprehension in _find_comprehensions(ast.Module([statement], []))
    ]
    read_names = _find_free_names(scope) if comprehensions else set()
    for comprehension in comprehensions:
        nested_targets = set().union(
            *(
                find_names(node.target, ast.Store)
                for node in ast.walk(comprehension)
                if isinstance(node, ast.comprehension) and node not in comprehension.generators
            )
        )
        leaked_names = (read_names & _find_targets(comprehension)) - nested_targets
        for loop in comprehension.generators:
            assignments = []
            for target in ast.walk(loop.target):
                if isinstance(target, ast.Name) and target.id in leaked_names:
                    name, target.id = target.id, format_helper_name(f"item_{target.id}")
                    assignments.append(ast.NamedExpr(store_name(name), load_name(target.id)))
            if assignments:
                loop.ifs.insert(0, select_first(ast.Constant(True), *assignments))


def _expose_class_variables(scope: ast.ClassDef) -> None:
    """Let each list comprehension in a class body read the variables assigned before it."""
    assigned_names: set[str] = set()

    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.ListComp):
                names = sorted(_find_free_names(node) & assigned_names)
                call = ast.Call(_create_lambda(names, node), [*map(load_name, names)], [])
                return ast.copy_location(call, node) if names else node
            return node if isinstance(node, _SCOPES) else self.generic_visit(node)

    for statement in scope.body:
        Rewriter().visit(statement)
        if isinstance(statement, ast.Assign):
            assigned_names.update(*(find_names(target, ast.Store) for target in statement.targets))
        elif isinstance(statement, ast.FunctionDef):
            assigned_names.add(statement.name)


def _resolve_names_dynamically(function: ast.FunctionDef) -> None:
    """Let `function` read the local variables that its `exec` statements create."""
    if not any(
        isinstance(node, ast.Call)
        and _is_helper_call(node, "exec")
        and (len(node.args) == 1 or _is_helper_call(node.args[-1], "get_locals"))
        for node in _walk_scope(function)
    ):
        return

    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                if node.id.startswith("__"):
                    return node
                name = ast.Constant(node.id)
                is_local = ast.Compare(name, [ast.In()], [call_helper("get_locals")])
                local_value = ast.Subscript(call_helper("get_locals"), name, ast.Load())
                return ast.copy_location(ast.IfExp(is_local, local_value, node), node)
            return node if isinstance(node, _SCOPES) else self.generic_visit(node)

    for statement in function.body:
        Rewriter().visit(statement)
