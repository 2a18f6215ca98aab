import pytensor
import pytest


@pytest.fixture(autouse=True)
def restrict_linker(request):
    """Keep inner graphs and constant folding on the linker of the test's `mode`, for speed."""
    callspec = getattr(request.node, "callspec", None)
    mode = callspec.params.get("mode") if callspec else None
    flags = {"NUMBA": {}, "CVM": {"linker": "cvm"}}.get(mode, {"linker": "py", "cxx": ""})
    with pytensor.config.change_flags(**flags):
        yield
