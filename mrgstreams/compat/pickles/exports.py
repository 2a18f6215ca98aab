"""Creates the proxy classes that each `theano` module exports."""

from collections.abc import Iterator, Mapping
from functools import cache

from mrgstreams.compat.pickles.names import COMPONENTS, OPS
from mrgstreams.compat.pickles.proxies import ComponentProxy, OpProxy, ProxyType
from mrgstreams.compat.pickles.translations import translate_op


def create_proxies(module_name: str, exports: Mapping[str, object]) -> Iterator[tuple[str, type]]:
    """Yield `(name, proxy class)` for the module, wrapping any entry of `exports` of that name."""
    for base, table in (OpProxy, OPS), (ComponentProxy, COMPONENTS):
        for name in table.get(module_name.removeprefix("theano."), "").split():
            yield name, _create_proxy(base, module_name, name, exports.get(name))


@cache
def _create_proxy(base: type, module_name: str, name: str, exported: object) -> type:
    namespace = {"__module__": module_name, "exported": exported and (exported,)}
    if base is OpProxy:
        namespace["translation"] = translate_op
    return ProxyType(name, (base,), namespace)
