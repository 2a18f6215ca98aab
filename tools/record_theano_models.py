"""Pickles the models of tests/compat/pickles with the real Theano, and records what they do next.

Run it from the root of the repository, with the Python that tools/install_theano.sh prints:

    THEANO_FLAGS=floatX=float32,cxx=,optimizer=None python -m tools.record_theano_models
"""

import io
import pickle
import sys
import zipfile

import numpy as np
import theano.ifelse
import theano.sandbox.rng_mrg
import theano.tensor.signal.pool
import theano.tensor.slinalg
from theano.misc import pkl_utils

from tests.compat.pickles import models


def main() -> None:
    sys.setrecursionlimit(50_000)
    with zipfile.ZipFile("tests/data/theano-models.zip", "w", zipfile.ZIP_LZMA) as archive:
        for build in models.MODELS:
            model, name = build(theano), build.__name__
            remove_source_paths(model)
            archive.writestr(f"{name}.protocol0", pickle.dumps(model, 0))
            archive.writestr(f"{name}.protocol4", pickle.dumps(model, 4))
            with io.BytesIO() as file:
                pkl_utils.dump(model, file)
                archive.writestr(f"{name}.pkl_utils", file.getvalue())
            with io.BytesIO() as file:
                np.savez(file, *models.use(theano, model))
                archive.writestr(f"{name}.npz", file.getvalue())


def remove_source_paths(model: dict) -> None:
    """Theano's own constants remember the files that made them, whatever the flags say."""

    class Visitor(pickle.Pickler):
        def persistent_id(self, value: object) -> None:
            if isinstance(value, theano.gof.utils.scratchpad):
                vars(value).pop("trace", None)

    Visitor(io.BytesIO()).dump(model)


if __name__ == "__main__":
    main()
