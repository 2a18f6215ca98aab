"""Records the digests of new known answers: `python -m tools.record_known_answers [CASE ...]`.

Users store these numbers, so a recorded digest is changed or removed only if its case is given.
"""

import argparse
import json
from collections.abc import Collection, Mapping
from pathlib import Path

from mrgstreams import Generator
from mrgstreams.cli import known_answers

DIGESTS_PATH = Path(__file__).parents[1] / "mrgstreams" / "known_answers.json"


def compute_digests() -> dict[str, str]:
    return {
        case: known_answers.compute_digest(
            known_answers.draw_case(Generator(known_answers.SEED), case)
        )
        for case in known_answers.CASES
    }


def record_digests(
    answers: Mapping[str, str], path: Path, allowed_changes: Collection[str]
) -> list[str]:
    """Write `answers` to `path`, and return the cases that were added, changed or removed.

    Exit without writing unless the recorded cases that differ are exactly `allowed_changes`.
    """
    recorded = json.loads(path.read_text())
    changed = {case for case in recorded if answers.get(case) != recorded[case]}
    if unexpected := sorted(changed.difference(allowed_changes)):
        raise SystemExit(
            f"nothing recorded: name each answer that is meant to change: {unexpected}"
        )
    if unchanged := sorted(set(allowed_changes) - changed):
        raise SystemExit(f"nothing recorded: these are named, but do not change: {unchanged}")
    path.write_text(json.dumps(answers, indent=1, sort_keys=True) + "\n")
    return sorted(changed | (answers.keys() - recorded.keys()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "case", nargs="*", help="a recorded case whose digest is expected to change"
    )
    allowed_changes = parser.parse_args().case
    print("recorded:", record_digests(compute_digests(), DIGESTS_PATH, allowed_changes))
