"""The names that Pillow and scikit-learn have removed, and that data loaders commonly use."""

from mrgstreams.compat.source.views import ViewSpec

_LANCZOS, _BILINEAR, _BICUBIC = 1, 2, 3

VIEWS = {
    "PIL": ViewSpec("PIL", {}),
    "PIL.Image": ViewSpec(
        "PIL.Image", {"ANTIALIAS": _LANCZOS, "LINEAR": _BILINEAR, "CUBIC": _BICUBIC}
    ),
    "sklearn": ViewSpec("sklearn", {}),
    "sklearn.externals": ViewSpec("sklearn.externals", {}),
    "sklearn.externals.joblib": ViewSpec("joblib", {}),
    "sklearn.externals.six": ViewSpec("six", {}),
    "sklearn.linear_model": ViewSpec("sklearn.linear_model", {}),
    "sklearn.linear_model.logistic": ViewSpec("sklearn.linear_model", {}),
    "sklearn.grid_search": ViewSpec("sklearn.model_selection", {}),
    "sklearn.cross_validation": ViewSpec(f"{__package__}.cross_validation", {}),
}
