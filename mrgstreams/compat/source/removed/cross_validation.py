"""The splitters of `sklearn.cross_validation`, which were iterables of (train, test) indices."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection
from sklearn.utils import check_random_state

type Split = tuple[np.ndarray, np.ndarray]
type Seed = int | np.random.RandomState | None

cross_val_score = model_selection.cross_val_score
train_test_split = model_selection.train_test_split


class _Folds:
    """A partition of samples, where `fold_indices[i]` is the fold that tests sample `i`."""

    def __init__(self, fold_indices: np.ndarray, n_folds: int) -> None:
        self.test_folds, self.n, self.n_folds = fold_indices, len(fold_indices), n_folds

    def __len__(self) -> int:
        return self.n_folds

    def __iter__(self) -> Iterator[Split]:
        for fold in range(self.n_folds):
            yield np.flatnonzero(self.test_folds != fold), np.flatnonzero(self.test_folds == fold)


class KFold(_Folds):
    def __init__(
        self, n: int, n_folds: int = 3, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        splitter = model_selection.KFold(
            n_folds, shuffle=bool(shuffle), random_state=random_state if shuffle else None
        )
        fold_indices = np.empty(n, int)
        for fold, (_, test_indices) in enumerate(splitter.split(fold_indices)):
            fold_indices[test_indices] = fold
        super().__init__(fold_indices, n_folds)


class LeaveOneOut(_Folds):
    def __init__(self, n: int) -> None:
        super().__init__(np.arange(n), n)


class StratifiedKFold(_Folds):
    """Applies `KFold` to each class of `y`. Its successor assigns other folds."""

    def __init__(
        self, y: ArrayLike, n_folds: int = 3, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        generator = check_random_state(random_state)
        _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
        fold_indices = np.empty(len(classes), int)
        for index, count in enumerate(counts):
            folds = KFold(max(count, n_folds), n_folds, shuffle, generator)
            fold_indices[classes == index] = folds.test_folds[:count]
        super().__init__(fold_indices, n_folds)


class _RandomSplits:
    """The splits of `labels` by `splitter`, which are drawn again for each iteration."""

    def __init__(self, splitter: Any, labels: ArrayLike) -> None:
        self._splitter, self._labels = splitter, labels

    def __len__(self) -> int:
        return self._splitter.n_splits

    def __iter__(self) -> Iterator[Split]:
        return self._splitter.split(self._labels, self._labels)


def _create_random_splits(
    splitter_class: type,
    labels: ArrayLike,
    n_iter: int = 10,
    test_size: float | None = 0.1,
    train_size: float | None = None,
    random_state: Seed = None,
) -> Iterable[Split]:
    splitter = splitter_class(
        n_iter, test_size=test_size, train_size=train_size, random_state=random_state
    )
    return _RandomSplits(splitter, labels)


def ShuffleSplit(n: int, *arguments: Any, **options: Any) -> Iterable[Split]:
    return _create_random_splits(model_selection.ShuffleSplit, np.zeros(n), *arguments, **options)


def StratifiedShuffleSplit(y: ArrayLike, *arguments: Any, **options: Any) -> Iterable[Split]:
    return _create_random_splits(model_selection.StratifiedShuffleSplit, y, *arguments, **options)
