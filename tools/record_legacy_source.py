"""Records the differential suite in tests/compat/source from the real old interpreters.

    python -m tools.record_legacy_source PYTHON2 PYTHON3

PYTHON2 is Python 2.7 with NumPy 1.16, SciPy 1.2, Pillow and six. PYTHON3 is Python 3.8 with
NumPy 1.19 and SciPy 1.5.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from tests.compat.source import suite


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for environment in suite.CASE_FILES:
        parser.add_argument(environment, type=os.path.abspath)
    variables = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
    recording = {}
    for environment, interpreter in vars(parser.parse_args()).items():
        with tempfile.TemporaryDirectory() as directory:
            recording[environment] = suite.run_cases(
                environment, [interpreter], Path(directory), variables
            )
    suite.RECORDING.write_text(json.dumps(recording, indent=0) + "\n")


if __name__ == "__main__":
    main()
