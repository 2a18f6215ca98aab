"""Records the real Theano's results for the expressions in tests/compat/differential.

Run it from the root of the repository, with the Python that tools/install_theano.sh prints:

    THEANO_FLAGS=cxx=,mode=FAST_COMPILE python -m tools.record_theano_interface [--all]

Recorded answers are reused unless --all is given. Cases on which Theano fails are printed.
"""

import gzip
import json
import sys
from pathlib import Path

import theano

from tests.compat.differential import cases, observation

ANSWERS = Path("tests/data/theano-interface.json.gz")


def main() -> None:
    reuses_answers = ANSWERS.exists() and "--all" not in sys.argv
    recorded = json.loads(gzip.decompress(ANSWERS.read_bytes())) if reuses_answers else {}
    answers: dict = {"float32": {}, "float64": {}}
    for floatX, table in answers.items():
        theano.config.floatX = floatX
        theano.tensor.basic.constant_cache.clear()
        for case in sum(cases.GROUPS.values(), cases.ERROR_CASES):
            table[case] = recorded.get(floatX, {}).get(case, {"error": None})
            if "error" in table[case]:
                table[case] = observation.observe_expression(theano, case)
            if ("error" in table[case]) != (case in cases.ERROR_CASES):
                print(floatX, case, str(table[case])[:200], sep=" | ")
            table[case].pop("message", None)
            table[case].pop("no gradient", None)
    ANSWERS.write_bytes(gzip.compress(json.dumps(answers, indent=0).encode(), mtime=0))


if __name__ == "__main__":
    main()
