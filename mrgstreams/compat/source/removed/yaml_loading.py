"""`yaml.load` with the default `Loader` that it had before PyYAML 5.1."""

from importlib import import_module
from typing import Any

from mrgstreams.compat.source.views import ViewSpec


def _load_document(stream: Any, Loader: type | None = None) -> Any:
    yaml = import_module("yaml")
    return yaml.load(stream, Loader or yaml.Loader)


def _load_documents(stream: Any, Loader: type | None = None) -> Any:
    yaml = import_module("yaml")
    return yaml.load_all(stream, Loader or yaml.Loader)


VIEWS = {"yaml": ViewSpec("yaml", {"load": _load_document, "load_all": _load_documents})}
