import shutil

from tests.helpers import ROOT, run_python


def test_import_of_unbuilt_checkout_names_the_fix(tmp_path):
    ignored = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__", "csrc", "compat")
    package = shutil.copytree(ROOT / "mrgstreams", tmp_path / "mrgstreams", ignore=ignored)
    # -S, since an editable install would supply the extension.
    error = run_python("-S", "-c", "import mrgstreams", cwd=tmp_path, check=False).stderr
    assert f"ImportError: Python found mrgstreams in {package}" in error
    assert "another directory" in error and "pip install --editable ." in error
