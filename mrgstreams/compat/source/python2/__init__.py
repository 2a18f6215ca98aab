"""The syntax, builtins and standard library of Python 2.7."""
