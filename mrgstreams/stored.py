"""The stored forms of pickled objects, and the migrations of what earlier releases pickled.

A pickle names this module's `new`, the stored name of a class, and the object's fields with a
version. Modules, classes and attributes can therefore be renamed: update the values in `_FORMS`
and `_RELEASED_PATHS`, and never their keys. `tests/stored` loads the pickles of every release.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple, cast

VERSION = 1
_VERSION_FIELD = "mrgstreams version"  # not an identifier, so no attribute can collide with it

type Fields = dict[str, Any]

# Release 0.1.0 stored a draw's distribution, dtype and source as indices into these tables.
_INDEXED_DISTRIBUTIONS = (
    *("uniform", "normal", "truncated_normal", "bernoulli", "integers", "bits", "permutation"),
    *("sample", "counts", "picks", "logit_picks", "distinct_picks", "poisson", "binomial"),
)
_INDEXED_DTYPES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
_INDEXED_SOURCES = ("ADVANCE", "PEEK", "STREAM", "NEXT_STREAM", "SEED")
_DistributionIndex = IntEnum("_DistributionIndex", _INDEXED_DISTRIBUTIONS, start=0)  # type: ignore[misc]


def _migrate_draw(fields: Fields) -> Fields:
    """Convert the indexed `spec` of release 0.1.0 to named fields."""
    if isinstance(fields["spec"], dict):
        return fields
    index, dtype, has_option, batch_ndim, source, nstreams, *_ = fields["spec"]
    distribution, source, theano = _INDEXED_DISTRIBUTIONS[index], _INDEXED_SOURCES[source], None
    variants = {"integers": "random_integers", "permutation": "flat_permutation"}
    if has_option and distribution in variants:
        distribution = variants[distribution]
    elif has_option:
        theano = "float32"
    elif source != "SEED" and distribution in _INDEXED_DISTRIBUTIONS[:4]:
        theano = "float64"  # the draw may have Theano's seeding, so it keeps its 31-bit doubles
    spec: Fields = {"law": distribution, "dtype": _INDEXED_DTYPES[dtype], "theano": theano}
    spec |= {"batch_ndim": batch_ndim, "source": source, "nstreams": nstreams, "strict": False}
    return fields | {"spec": spec}


def _migrate_streams(fields: Fields) -> Fields:
    """Move the `state_updates` of release 0.1.0 to the stream sequence."""
    if "state_updates" in fields:
        fields["sequence"].state_updates = fields.pop("state_updates")
    return fields


class _ReleasedUfunc:
    """Becomes PyTensor's op, where release 0.2.0 pickled one of its own around a NumPy function."""

    def __setstate__(self, state: Fields) -> None:
        op = resolve_name(f"pytensor.tensor:{state['function'].__name__}")
        self.__class__, self.__dict__ = type(op), dict(vars(op))


def sigmoid() -> None:
    """Identifies that function to `_ReleasedUfunc`."""


def _create_storage(cls: type["Stored"], table: Any) -> "Stored":
    """Reconstruct a state's storage from the arguments that release 0.1.0 pickled."""
    storage = cls()
    storage.__setstate__({"table": table})
    return storage


class _Form(NamedTuple):
    qualified_name: str  # of the class, relative to this package
    attributes: Mapping[str, str] = {}  # stored field name -> attribute name, where they differ
    migrate: Callable[[Fields], Fields] = dict  # applied to fields that have no version


_FORMS = {
    "Generator": _Form("generator.Generator", {"device": "_device"}),
    "dask.Generator": _Form("dask.Generator"),
    "random.Generator": _Form("random.Generator"),
    "MRG_RandomStreams": _Form(
        "streams.MRG_RandomStreams", {"like_theano": "_like_theano"}, _migrate_streams
    ),
    "Key": _Form("key.Key", {"words": "_words"}),
    "sequence": _Form("engine.state.StreamSequence"),
    # Initializers
    "Constant": _Form("initializers.fixed.Constant"),
    "Zeros": _Form("initializers.fixed.Zeros"),
    "Ones": _Form("initializers.fixed.Ones"),
    "Identity": _Form("initializers.fixed.Identity"),
    "RandomUniform": _Form("initializers.random.RandomUniform"),
    "RandomNormal": _Form("initializers.random.RandomNormal"),
    "TruncatedNormal": _Form("initializers.random.TruncatedNormal"),
    "Orthogonal": _Form("initializers.random.Orthogonal"),
    "VarianceScaling": _Form("initializers.variance_scaling.VarianceScaling"),
    # Graphs
    "state": _Form("ops.state.StateVariable", {"own_update": "_own_update"}),
    "table": _Form("ops.state.Storage"),
    "host table": _Form("ops.state.HostStorage"),
    "draw": _Form("ops.draw.Draw", migrate=_migrate_draw),
    "check height": _Form("ops.rows.CheckRowCount"),
    "check seed": _Form("ops.key_seed.CheckSeed"),
    "check gradient shape": _Form("ops.gradients.CheckGradientShape"),
    "write back": _Form("ops.thread_safety.WriteBack"),
    "next state": _Form("ops.updates.NextState"),
    "key words": _Form("ops.key_words.KeyWords"),
    "key rng": _Form("ops.key_words.AdvancingRng"),
    "numpy linker": _Form("linkers.numpy.linker.NumPyLinker"),
    "jax static input": _Form("linkers.jax.sizes.StaticInput"),
    "jax while tracing": _Form("linkers.jax.sizes.WhileTracing"),
    "xla linker": _Form("linkers.xla.linker.XLALinker"),
    # Theano's interface
    "theano.MRG_RandomStreams": _Form("compat.random.mrg_streams.MRG_RandomStreams"),
    "theano.RandomStreams": _Form("compat.random.numpy_streams.RandomStreams"),
    "theano.RandomFunction": _Form("compat.random.random_state.RandomFunction"),
    "theano.RandomStateSharedVariable": _Form(
        "compat.random.random_state.RandomStateSharedVariable"
    ),
    "theano.Eigh": _Form("compat.tensor.linalg.NumPyEigh"),
    "python2.Random": _Form("compat.source.python2.random.Random"),
    "theano.In": _Form("compat.functions.In"),
    "theano.Function": _Form(
        "compat.functions.FunctionWithDefaults",
        {"stateful": "stateful_indices", "layout": "output_structure"},
    ),
    "theano.Rebroadcast": _Form("compat.tensor.broadcasting.EraseStaticShape"),
    "theano.SavedFunction": _Form("compat.pickles.variables.SavedFunction"),
    "theano.Normalize": _Form("compat.nnet.ops.normalize.Normalize"),
    "theano.Pool": _Form("compat.nnet.ops.pooling.Pool"),
    "theano.PoolGrad": _Form("compat.nnet.ops.pooling.PoolGrad"),
    "theano.PoolGradGrad": _Form("compat.nnet.ops.pooling.DownsampleFactorMaxGradGrad"),
    **{
        f"theano.{name}{suffix}": _Form(f"compat.nnet.{module}.{name}{suffix}")
        for module, name in (
            ("ops.convolution", "AbstractConv"),
            ("abstract_conv", "AbstractConv2d"),
            ("abstract_conv", "AbstractConv3d"),
        )
        for suffix in ("", "_gradInputs", "_gradWeights")
    },
}
_STORED_NAMES = {f"mrgstreams.{form.qualified_name}": name for name, form in _FORMS.items()}

# What the pickles of releases 0.1.0 and 0.2.0 name directly, and has since been moved or renamed:
# old qualified name -> current qualified name, both relative to this package. A trailing `.*`
# stands for every name in a module.
_RELEASED_PATHS = {
    "engine.kernel.Kind": "stored._DistributionIndex",
    "distributions.elementwise._described": "distributions.elementwise.get_request_builder",
    "dask._Slices": "dask._ParameterSlices",
    "ops.state._own_storage": "stored._create_storage",
    "ops.jax_linker.HostStorage": "ops.state.HostStorage",
    "ops.linkers.jax_sizes.*": "linkers.jax.sizes.*",
    "compat.fast_run.OnNumPy": "stored._ReleasedUfunc",
    "compat.fast_run._sigmoid": "stored.sigmoid",
    "compat.no_gpu.*": "compat.cuda.probes.*",
    "compat.saved.archives.*": "compat.pickles.archives.*",
    "compat.saved.variables.*": "compat.pickles.variables.*",
    **{
        f"compat.graphs.{name}": f"compat.traversal.{name}"
        for name in ("ancestors", "inputs", "io_toposort", "ops", "variables")
    },
    "compat.tensor.shapes.flatten": "compat.tensor.views.flatten",
    "compat.tensor.broadcasting.ForgetLengths": "compat.tensor.broadcasting.EraseStaticShape",
    "compat.tensor.filling.*": "compat.tensor.subtensor.*",
}


def new(name: str | type) -> Any:
    """Return an uninitialized instance of the class stored as `name`, or of a user's subclass."""
    if isinstance(name, type):
        return name.__new__(name)  # type: ignore[call-overload]
    if name not in _FORMS:
        raise ValueError(f"this pickle holds a {name!r}, from a later release; upgrade mrgstreams")
    cls = _resolve_name(_FORMS[name].qualified_name)
    return cls.__new__(cls)


def _resolve_name(qualified_name: str) -> Any:
    module, _, attribute = qualified_name.rpartition(".")
    return resolve_name(f"mrgstreams.{module}:{attribute}")


def _get_stored_name(cls: type) -> str | None:
    return _STORED_NAMES.get(f"{cls.__module__}.{cls.__qualname__}")


@cache
def _collect_forms(cls: type) -> list[_Form]:
    return [_FORMS[name] for name in map(_get_stored_name, cls.__mro__) if name]


def _collect_attribute_names(cls: type) -> dict[str, str]:
    return {field: name for form in _collect_forms(cls) for field, name in form.attributes.items()}


class Stored:
    """Mixin that pickles and copies an object in its stored form.

    The fields are the object's attributes, unless it overrides `_to_fields` and `_from_fields`.
    """

    __slots__ = ()

    def _to_fields(self) -> Fields:
        return dict(super().__getstate__() or {})  # type: ignore[call-overload]

    def _from_fields(self, fields: Fields) -> None:
        getattr(super(), "__setstate__", vars(self).update)(fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return new, (_get_stored_name(type(self)) or type(self),), self.__getstate__()

    def __getstate__(self) -> Fields:
        field_names = {name: field for field, name in _collect_attribute_names(type(self)).items()}
        fields = {field_names.get(key, key): value for key, value in self._to_fields().items()}
        return {_VERSION_FIELD: VERSION, **fields}

    def __setstate__(self, state: Fields) -> None:
        if type(self).__module__.startswith("mrgstreams.ops."):
            import_module("mrgstreams.registration")  # a fresh process has imported no interface
        fields, attribute_names = dict(state), _collect_attribute_names(type(self))
        version = fields.pop(_VERSION_FIELD, 0)
        if version > VERSION:
            raise ValueError(
                f"this pickle has format version {version}, but this mrgstreams reads up to "
                f"version {VERSION}; upgrade mrgstreams"
            )
        if version == 0:  # the attributes as they were, private ones included
            attribute_names |= {f"_{field}": name for field, name in attribute_names.items()}
            for form in _collect_forms(cast(type, type(self))):
                fields = form.migrate(fields)
        self._from_fields({attribute_names.get(key, key): value for key, value in fields.items()})


class _ReleasedModule(ModuleType):
    """A module that also resolves its names in `_RELEASED_PATHS`."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__.removeprefix("mrgstreams.")
        current = _RELEASED_PATHS.get(f"{module}.{name}") or _RELEASED_PATHS.get(f"{module}.*")
        if current is None or name.startswith("__"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return _resolve_name(current.replace("*", name))


class _ReleasedModuleFinder:
    """Import the modules in `_RELEASED_PATHS` as `_ReleasedModule`, whether or not they exist.

    `pickle.load` resolves a name by importing its module, and has no other hook.
    """

    module_names = frozenset(
        "mrgstreams." + path.rsplit(".", depth)[0]
        for path in _RELEASED_PATHS
        for depth in range(1, path.count(".") + 1)
    )

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.module_names:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # removed, or a stale directory of bytecode
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec.loader.create_module = self.create_module  # type: ignore[method-assign]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ReleasedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A removed module has no code."""


sys.meta_path.insert(0, _ReleasedModuleFinder())
