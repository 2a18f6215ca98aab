"""Views of the modules that have changed, which only legacy modules import.

A view overrides some attributes of a module and forwards the others. The module is not modified,
so the other libraries in the process are unaffected.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from mrgstreams.compat.source.selection import Dialect

# The modules of this package that define `VIEWS`, with the top-level modules that each covers.
_COMMON_PROVIDERS = {
    "numpy1.modules": "numpy math",
    "numpy1.scipy_modules": "scipy",
    "removed.importing": "imp",
    "removed.packaging": "pkg_resources",
    "removed.pickling": "pickle _pickle six",
    "removed.standard_library": "argparse cgi locale pipes",
    "removed.third_party": "PIL sklearn",
    "removed.yaml_loading": "yaml",
}
_PYTHON2_PROVIDERS = {
    "python2.heaps": "heapq",
    "python2.modules": """
        ConfigParser StringIO UserDict argparse array base64 binascii bz2 cStringIO codecs compiler
        exceptions gzip hashlib io itertools json logging math md5 new numpy operator os sets sha
        string struct subprocess sys types urllib urllib2 zlib
    """,
    "python2.patterns": "re",
    "python2.pickling": "pickle _pickle cPickle",
    "python2.random": "random",
}


class ViewSpec(NamedTuple):
    """The attributes that a view overrides, and the module that supplies the others, if any."""

    base: str | None
    overrides: Mapping[str, Any]


def _call_by_name(qualified_name: str, /, *arguments: Any, **options: Any) -> Any:
    return pkgutil.resolve_name(qualified_name)(*arguments, **options)


def defer_functions(module: str, names: str) -> dict[str, Any]:
    """Return functions that import `module` when called. In `names`, `old=new` renames one."""
    pairs = (name.partition("=") for name in names.split())
    return {old: partial(_call_by_name, f"{module}:{new or old}") for old, _, new in pairs}


class Replacement(partial):
    """A function in the role of `original`, whose attributes it has and as which it is pickled.

    Like a builtin function, it does not become a method when it is stored in a class.
    """

    original: Any
    qualified_name: str

    def __get__(self, instance: object, owner: type | None = None) -> "Replacement":
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "_numba_type_":  # Numba compiles a call of this as one of the original
            context = import_module("numba.core.registry").cpu_target.typing_context
            return context.resolve_value_type(self.original)
        return getattr(self.original, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.qualified_name,)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.original

    def __hash__(self) -> int:
        return hash(self.original)

    def __repr__(self) -> str:
        return repr(self.original)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The type of a ufunc, for `isinstance(np.add, np.ufunc)`."""
        return type(self.original) if hasattr(self.original, "nin") else Replacement


def replace_function(module: ModuleType | None, name: str, value: Any) -> Any:
    """Return `value`, as a `Replacement` if it is a function that overrides one in `module`."""
    if module is None or name not in vars(module) or not isinstance(value, FunctionType | partial):
        return value
    replacement = Replacement(value)
    replacement.original = vars(module)[name]
    replacement.qualified_name = f"{module.__name__}:{name}"
    replacement.__doc__ = replacement.original.__doc__
    return replacement


class ModuleView(ModuleType):
    """A module as the legacy modules of one dialect see it."""

    __slots__ = ("_base", "_dialect", "_overrides")
    _base: ModuleType | None
    _dialect: Dialect
    _overrides: Mapping[str, Any]

    def __init__(self, name: str, dialect: Dialect, spec: ViewSpec) -> None:
        super().__init__(name)
        base = import_module(spec.base) if spec.base else None
        object.__setattr__(self, "_base", base)
        object.__setattr__(self, "_dialect", dialect)
        object.__setattr__(self, "_overrides", spec.overrides)
        # Attribute access is several times faster for the names in the view's own dictionary.
        for key, value in vars(base).items() if base else ():
            if callable(value):
                vars(self)[key] = value
        for key, value in spec.overrides.items():
            vars(self)[key] = replace_function(base, key, value)
        vars(self).update(__getattr__=self._get_missing, __dir__=self._list_names)
        vars(self).update(__doc__=base and base.__doc__, __spec__=base and base.__spec__)

    def _get_missing(self, name: str) -> Any:
        qualified_name = f"{self.__name__}.{name}"
        if find_view_spec(qualified_name, self._dialect):
            return import_view(qualified_name, self._dialect)
        if name == "__all__":
            exported = getattr(self._base, name, None) or dir(self._base or ModuleType(""))
            return [key for key in {*exported, *self._overrides} if not key.startswith("_")]
        if self._base is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        value = getattr(self._base, name)
        if isinstance(value, ModuleType) and find_view_spec(value.__name__, self._dialect):
            return import_view(value.__name__, self._dialect)  # such as `six.moves.cPickle`
        return value

    def _list_names(self) -> list[str]:
        return list({*vars(self), *dir(self._base or ModuleType(""))})

    def __setattr__(self, name: str, value: Any) -> None:
        """Assign to the base module too, unless `value` restores an override."""
        if self._base is not None:
            setattr(self._base, name, value.original if type(value) is Replacement else value)
        if self._base is None or name in vars(self):
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        vars(self).pop(name, None)
        if self._base is not None:
            delattr(self._base, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_view, (self.__name__, self._dialect)


@cache
def find_view_spec(name: str, dialect: Dialect) -> ViewSpec | None:
    """Return the specification of the view called `name`, or None if the module is unchanged."""
    top_level = name.partition(".")[0]
    providers = _COMMON_PROVIDERS | (_PYTHON2_PROVIDERS if dialect is Dialect.PYTHON2 else {})
    specs = [
        views[name]
        for provider, covered in providers.items()
        if top_level in covered.split()
        and name in (views := import_module(f"{__package__}.{provider}").VIEWS)
    ]
    if not specs:
        return None
    # A removed module is superseded by the program's own, or an installed one, of that name.
    if name == top_level and specs[-1].base != name and find_spec(name):
        return None
    return ViewSpec(specs[-1].base, {k: v for spec in specs for k, v in spec.overrides.items()})


@cache
def _create_view(name: str, dialect: Dialect) -> ModuleView | None:
    top_level = name.partition(".")[0]
    spec = find_view_spec(top_level, dialect) and find_view_spec(name, dialect)
    return ModuleView(name, dialect, spec) if spec else None


def import_view(name: str, dialect: Dialect) -> ModuleType:
    """Return the view called `name`, or the module itself if it has none."""
    return _create_view(name, dialect) or import_module(name)
