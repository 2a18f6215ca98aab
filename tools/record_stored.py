"""Record what a release draws and pickles, for later releases to match and load.

    python -m tools.record_stored
    THEANO_FLAGS=floatX=float32 python -m mrgstreams run -m tools.record_stored launcher

Run both with the release installed. They write into tests/data/stored. Keep the pickles of earlier
releases; only the latest file of numbers is needed.
"""

import gzip
import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np

import mrgstreams as mrg

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "tests" / "data" / "stored"


def record_numbers(path: Path) -> None:
    from tests.stored import cases

    digests = {f"eager: {k}": cases.compute_eager_digest(c) for k, c in cases.ALL_CASES.items()}
    for seeding in cases.SEEDINGS:
        for floatX in cases.FLOATX:
            for name, digest in cases.compute_graph_digests(seeding, floatX).items():
                digests[f"{seeding} {floatX}: {name}"] = digest
    path.write_text(json.dumps(digests, indent=0) + "\n")


def record_objects(directory: Path) -> None:
    from tests.stored import cases

    directory.mkdir(exist_ok=True)
    for name, stored in cases.STORED.items():
        value = stored.build()
        if name.startswith("streams"):
            cases.read_draws(value[1])
            np.savez_compressed(directory / f"{name}.state.npz", **value[0].get_state())
        (directory / f"{name}.pkl.gz").write_bytes(gzip.compress(pickle.dumps(value), mtime=0))
        np.savez_compressed(directory / f"{name}.next.npz", **stored.read(value))


def record_launcher_models(path: Path) -> None:
    import theano

    from mrgstreams.compat.names import MODULES
    from tests.compat.pickles import models
    from tests.stored import launcher_cases

    theano.config.traceback.limit = 0  # a traceback would store local paths in the graph
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for build in launcher_cases.MODELS:
            model = build(theano)
            archive.writestr(f"{build.__name__}.pkl", pickle.dumps(model))
            with io.BytesIO() as file:
                np.savez(file, *models.use(theano, model))
                archive.writestr(f"{build.__name__}.npz", file.getvalue())
        exported = launcher_cases.collect_exported_objects(MODULES)
        references = {name: [v.__module__, v.__qualname__] for name, v in exported.items()}
        archive.writestr("references.json", json.dumps(references))


def main() -> None:
    sys.setrecursionlimit(50_000)
    if sys.argv[1:] == ["launcher"]:
        record_launcher_models(OUTPUT_DIRECTORY / f"{mrg.__version__}-launcher.zip")
        return
    import pytensor

    pytensor.config.traceback__limit = 0  # a traceback would store local paths in the graph
    record_numbers(OUTPUT_DIRECTORY / f"{mrg.__version__}-numbers.json")
    record_objects(OUTPUT_DIRECTORY / f"{mrg.__version__}-pytensor-{pytensor.__version__}")


if __name__ == "__main__":
    main()
