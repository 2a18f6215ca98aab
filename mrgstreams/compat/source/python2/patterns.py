"""`re`, with Python 2's unknown escapes, inline flags, ASCII classes and empty matches."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from mrgstreams.compat.source.views import ViewSpec

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_INLINE_FLAGS = re.compile(r"(?<!\\)\(\?([iLmsux]+)\)")
_UNKNOWN_IN_PATTERN = frozenset("ceghijklmopquyzCEFGHIJKLMNOPQRTUVXY")
_UNKNOWN_IN_TEMPLATE = frozenset("cdehijklmopqsuwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")


def _convert_template(template: Any) -> Any:
    """Return `template` with each unknown escape escaped, since it stood for itself."""
    if not isinstance(template, str) or "\\" not in template:
        return template
    return _ESCAPE.sub(lambda match: "\\" * (match[1] in _UNKNOWN_IN_TEMPLATE) + match[0], template)


class _NullablePattern:
    """A compiled pattern that can match the empty string, which Python 3.7 treats differently."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pattern, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return re.compile, (self.pattern, self.flags)

    def _find_matches(self, string: str) -> Iterator[re.Match[str]]:
        """Yield the matches, but for an empty one that is adjacent to the previous match."""
        previous_end = -1
        for match in self._pattern.finditer(string):
            if match.end() != previous_end:
                yield match
            previous_end = match.end()

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        parts, start = [], 0
        matches = [match for match in self._pattern.finditer(string) if match[0]]
        for match in matches[: maxsplit or None]:
            parts += [string[start : match.start()], *match.groups()]
            start = match.end()
        return [*parts, string[start:]]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        parts, start = [], 0
        matches = list(self._find_matches(string))[: count or None]
        for match in matches:
            replacement = repl(match) if callable(repl) else match.expand(_convert_template(repl))
            parts += [string[start : match.start()], replacement]
            start = match.end()
        return "".join([*parts, string[start:]]), len(matches)

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        return self.subn(repl, string, count)[0]


@lru_cache(maxsize=512)
def _compile_pattern(pattern: Any, flags: int = 0) -> Any:
    if not isinstance(pattern, str):
        return pattern
    inline_flags = "".join(_INLINE_FLAGS.findall(pattern)).replace("L", "")
    source = f"(?{inline_flags})" * bool(inline_flags) + _INLINE_FLAGS.sub("", pattern)
    source = _ESCAPE.sub(lambda match: match[match[1] in _UNKNOWN_IN_PATTERN], source)
    if not flags & re.UNICODE and "u" not in inline_flags:
        flags |= re.ASCII
    compiled = re.compile(source, flags & ~re.LOCALE)
    return _NullablePattern(compiled) if compiled.match("") else compiled


def _create_search_function(name: str) -> Callable[..., Any]:
    def search(pattern: Any, string: str, flags: int = 0) -> Any:
        return getattr(_compile_pattern(pattern, flags), name)(string)

    return search


def _substitute(
    name: str, pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0
) -> Any:
    return getattr(_compile_pattern(pattern, flags), name)(_convert_template(repl), string, count)


def _split_string(pattern: Any, string: str, maxsplit: int = 0, flags: int = 0) -> list[Any]:
    return _compile_pattern(pattern, flags).split(string, maxsplit)


VIEWS = {
    "re": ViewSpec(
        "re",
        {
            **{
                name: _create_search_function(name)
                for name in ("findall", "finditer", "match", "search")
            },
            "compile": partial(_compile_pattern),
            "split": _split_string,
            "sub": partial(_substitute, "sub"),
            "subn": partial(_substitute, "subn"),
        },
    )
}
