"""The layers of the package, and the effects of importing it."""

import ast
import re
from graphlib import TopologicalSorter

import mrgstreams as mrg
from tests.helpers import ROOT, run_python

# Each module or package imports only from itself and from those in earlier layers.
LAYERS = [
    {"stored"},
    {"engine"},
    {"distributions"},
    {"ops"},
    {"linkers", "integrations"},
    {"registration"},
    {"sequential", "planning", "bit_generator", "key", "tensors"},
    {"generator", "_overloads", "dask"},
    {"streams"},
    {"checkpoints", "global_generator", "initializers", "random", "rng_mrg"},
    {"compat"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
LAYER_INDICES = {name: index for index, layer in enumerate(LAYERS) for name in layer}
KERNEL_LAYERS = ["core", "math", "distributions", "plan", "cpu", "cuda", "bindings"]
MODULE_PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "mrgstreams").rglob("*.py")
}


def collect_imports(module):
    """Return the modules of the package that `module` imports, at any depth of its code."""
    names = set()
    for node in ast.walk(ast.parse(MODULE_PATHS[module].read_text())):
        match node:
            case ast.Import(aliases):
                names |= {alias.name for alias in aliases}
            case ast.ImportFrom(parent, aliases, level):
                assert level == 0, f"{module} has a relative import"
                children = (f"{parent}.{alias.name}" for alias in aliases)
                names |= {child if child in MODULE_PATHS else parent for child in children}
    return (names & MODULE_PATHS.keys()) - {module}


def get_component(module):
    return [*module.split("."), "__init__"][1]


def test_imports_follow_the_layers():
    violations = [
        (module, imported)
        for module in MODULE_PATHS
        for imported in collect_imports(module)
        if get_component(imported) != get_component(module)
        and LAYER_INDICES[get_component(imported)] >= LAYER_INDICES[get_component(module)]
    ]
    assert violations == []


def test_imports_have_no_cycle():
    imports = {module: collect_imports(module) for module in MODULE_PATHS}
    assert set(TopologicalSorter(imports).static_order()) == imports.keys()


def test_kernel_includes_follow_the_layers():
    for path in (ROOT / "mrgstreams/csrc").glob("*/*.*"):
        for included in re.findall(r'#include "\.\./(\w+)/', path.read_text()):
            assert KERNEL_LAYERS.index(included) < KERNEL_LAYERS.index(path.parent.name), path


def test_eager_draw_imports_no_large_library():
    program = "import sys, mrgstreams; mrgstreams.Generator(0).normal(3); print(*sys.modules)"
    modules = set(run_python("-c", program).stdout.split())
    assert not modules & {"pytensor", "numba", "dask", "pycuda", "jax", "scipy"}


def test_package_import_leaves_numpy_unloaded():
    """The launcher relies on this to configure OpenBLAS."""
    assert (
        "numpy"
        not in run_python("-c", "import sys, mrgstreams; print(*sys.modules)").stdout.split()
    )


def test_public_names_load_on_demand_without_lazy_imports():
    program = (
        "import sys, numpy; sys.version_info, version = (3, 12), sys.version_info; "
        "import mrgstreams as mrg; sys.version_info = version; "
        "assert 'pytensor' not in sys.modules and not hasattr(mrg, 'Keys'); "
        "print(*(getattr(mrg, name).__name__ for name in [*mrg.__all__, 'random']))"
    )
    expected = [getattr(mrg, name).__name__ for name in [*mrg.__all__, "random"]]
    assert run_python("-c", program).stdout.split() == expected


def test_every_public_name_is_defined_here_and_documented():
    reference = (ROOT / "docs" / "reference.md").read_text()
    for name in mrg.__all__:
        value = getattr(mrg, name)
        assert getattr(value, "__module__", value.__name__).startswith("mrgstreams"), name
        assert name in reference, name
