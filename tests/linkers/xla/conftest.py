import pytensor
import pytest


@pytest.fixture(autouse=True)
def disable_c_compiler():
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"):
        yield
