from tests.ops.conftest import restrict_linker  # noqa: F401
