"""Run the tests in Lasagne 0.1's source archive: `python -m mrgstreams run THIS_FILE DIRECTORY`."""

import sys

import pytest

test_directory = f"{sys.argv[1]}/lasagne/tests"
options = ["-q", "-c", "/dev/null", "-W", "ignore", "--tb=line", "-p", "no:cacheprovider"]
options += ["--assert=plain"]  # pytest's own import hook would bypass the launcher's
options += ["--confcutdir", test_directory]  # the conftest.py above it needs an old pytest
options += ["-k", "not test_import_without_gpu"]  # here the cuDNN layers import on any device
sys.exit(pytest.main([*options, "--rootdir", sys.argv[1], test_directory, *sys.argv[2:]]))
