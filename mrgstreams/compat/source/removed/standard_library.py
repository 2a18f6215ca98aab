"""What Python 3.12 to 3.14 removed from the standard library, or began to reject."""

import argparse
import html
import locale
from typing import Any

from mrgstreams.compat.source.views import ViewSpec


class ArgumentParser(argparse.ArgumentParser):
    """A parser that takes `version`, and accepts a help string with an unescaped `%`."""

    def __init__(self, *arguments: Any, version: str | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if version is not None:
            self.add_argument("-v", "--version", action="version", version=version)

    def _check_help(self, action: argparse.Action) -> None:
        """Skip the validation that Python 3.14 added to `add_argument`."""


VIEWS = {
    "argparse": ViewSpec("argparse", {"ArgumentParser": ArgumentParser}),
    "cgi": ViewSpec(
        None,
        {"escape": lambda s, quote=False: html.escape(s, bool(quote)).replace("&#x27;", "'")},
    ),
    "locale": ViewSpec("locale", {"format": locale.format_string}),
    "pipes": ViewSpec("shlex", {}),
}
