"""Constructors for the AST nodes that rewritten code consists of."""

import ast

# The global in which a Python 2 module records its `from __future__` imports.
FUTURE_FEATURES = "__future_features__"


def format_helper_name(name: str) -> str:
    """Return the identifier of a run-time helper. Python does not mangle it in a class."""
    return f"__legacy_{name}__"


def load_name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


def store_name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Store())


def load_helper(name: str) -> ast.Name:
    return load_name(format_helper_name(name))


def call_helper(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(load_helper(name), list(arguments), [])


def select_first(*elements: ast.expr) -> ast.expr:
    """Return an expression that evaluates all `elements` and has the value of the first."""
    return ast.Subscript(ast.Tuple(list(elements), ast.Load()), ast.Constant(0), ast.Load())


def find_names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    """Return the identifiers that occur in `node` with the given load or store `context`."""
    return {
        child.id
        for child in ast.walk(node)
        if isinstance(child, ast.Name) and isinstance(child.ctx, context)
    }
