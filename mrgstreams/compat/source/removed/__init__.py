"""Modules that Python and setuptools have removed, or whose defaults have changed."""
