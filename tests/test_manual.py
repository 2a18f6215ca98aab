"""Every Python block in the README and the docs runs, and every link leads somewhere."""

import inspect
import re
import shutil

import pytest

from mrgstreams.distributions.request import Options
from mrgstreams.distributions.sampler import Sampler
from tests.cuda.conftest import gpu  # noqa: F401
from tests.helpers import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore:Scan return signature")
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page, tmp_path, monkeypatch, request):
    text, namespace = page.read_text(), {}
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    if page.name == "gpu.md":
        request.getfixturevalue("gpu")
    shutil.copy(DATA / "theano-pickles" / "python2-protocol2.pkl", tmp_path / "model.pkl")
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(block, namespace)


def test_one_table_lists_every_distribution_with_its_parameters():
    table = (ROOT / "docs" / "distributions.md").read_text().partition("\n## ")[0]
    rows = [line.split("|")[1:3] for line in table.splitlines() if line.startswith("| `")]
    draws = {name for name in dir(Sampler) if not name.startswith("_")}
    assert {name for names, _ in rows for name in re.findall(r"`(\w+)`", names)} == draws
    for name in draws:
        listed = " ".join(parameters for names, parameters in rows if f"`{name}`" in names)
        for parameter in inspect.signature(getattr(Sampler, name)).parameters.values():
            if (
                parameter.kind == parameter.KEYWORD_ONLY
                and parameter.name not in Options.__annotations__
            ):
                default = f"={parameter.default:g}" if type(parameter.default) is float else ""
                assert re.search(rf"\b{parameter.name}{default}\b", listed), (name, parameter)
