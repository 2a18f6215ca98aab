from tests.ops.conftest import only_the_tests_linker  # noqa: F401
