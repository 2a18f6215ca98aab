"""Resolves the entries of the table in `names` to objects."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from mrgstreams.compat.names import ALL_NAMES, MODULES


def resolve_exports(module_name: str) -> Iterator[tuple[str, object]]:
    """Yield each `(name, value)` that the Theano module `module_name` exports."""
    for source_name, entries in MODULES.get(module_name, {}).items():
        source = import_module(source_name, __package__)
        for entry in _list_public_names(source) if entries == ALL_NAMES else entries.split():
            name, _, source_attribute = entry.partition("=")
            yield name, getattr(source, source_attribute or name)


def _list_public_names(source: ModuleType) -> list[str]:
    if hasattr(source, "__all__"):
        return source.__all__
    return [
        name
        for name, value in vars(source).items()
        if not name.startswith("_") and not isinstance(value, ModuleType)
    ]
