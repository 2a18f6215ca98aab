"""Runs legacy modules with the semantics of NumPy 1 and, optionally, of Python 2.

`loader` intercepts imports, and `selection` determines each module's dialect. `compiler` rewrites
the module's AST, and `namespaces` gives it the builtins that the rewritten code calls. Among them
is an `__import__` that returns the `views` of NumPy and of other modules that have changed.
"""
