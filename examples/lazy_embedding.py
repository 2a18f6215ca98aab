"""An embedding table of 1e11 rows, in which only the trained rows use memory."""

import numpy as np
import pytensor
import pytensor.tensor as pt

import mrgstreams as mrg

ROW_COUNT, COLUMN_COUNT = 10**11, 8

index = pt.lvector("index")
rows = mrg.Key(7).uniform(
    (ROW_COUNT, COLUMN_COUNT), low=-0.05, high=0.05, dtype="float32", rows=index
)
draw_initial_rows = pytensor.function([index], rows)
trained = {}


def get_rows(ids):
    return np.array(
        [trained.get(i, row) for i, row in zip(ids, draw_initial_rows(ids), strict=True)]
    )


ids = [99_999_999_999, 3, 42_000_000_000, 3]
before = get_rows(ids)
trained[3] = before[1] + 0.1
after = get_rows(ids)
print(before.round(3))
print("rows that changed:", np.flatnonzero((before != after).any(axis=1)).tolist())
print("rows stored:", len(trained))
