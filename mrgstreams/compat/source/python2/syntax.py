"""Parses Python 2 with fissix, and converts the syntax that Python 3 lacks.

Each conversion edits tokens and adds no newline, so every statement keeps its line number. The
fixers of fissix do not guarantee that, and they approximate `print` and `raise`.
"""

import ast
import codecs
import io
import re
import warnings
from collections.abc import Collection, Iterator
from tokenize import detect_encoding

from fissix import pygram, pytree
from fissix.pgen2 import driver, parse, token, tokenize

from mrgstreams.compat.source.nodes import format_helper_name
from mrgstreams.compat.source.python2.strings import decode_bytes, encode_string

_SYMBOLS = pygram.python_symbols
_NEW_KEYWORDS = {name: format_helper_name(name) for name in ("async", "await", "nonlocal")}
_STRING_LITERAL = re.compile(r"(\w*)('''|\"\"\"|'|\")(.*)\2", re.DOTALL)
_FUTURE_IMPORT = re.compile(r"\bfrom\s+__future__\s+import\s*(\([^)]*\)|(?:\\\n|[^\n;#])*)")


def parse_python2(
    source: bytes | str, filename: str, mode: str, inherited_features: Collection[str] = ()
) -> tuple[ast.Module | ast.Expression, frozenset[str]]:
    """Return the Python 3 AST of `source`, and the `__future__` features in effect.

    Raises SyntaxError, with `filename` and the line, if `source` cannot be translated.
    """
    text, encoding = _decode_source(source)
    lines = text.split("\n")
    try:
        features = frozenset({*inherited_features, *_find_future_features(text)})
        tree = _parse_tree(text, features)
    except parse.ParseError as error:
        line_number, column = error.context[1]
        raise _create_error(
            "invalid Python 2 syntax", filename, lines, line_number, column
        ) from None
    except tokenize.TokenError as error:
        raise _create_error(error.args[0], filename, lines, *error.args[1]) from None
    except IndentationError as error:
        raise _create_error(error.msg, filename, lines, error.lineno or 1) from None

    statement_lines = set(_find_statement_lines(tree))
    for node in list(tree.post_order()):
        if node.type == token.STRING:
            try:
                _convert_string(node, encoding, "unicode_literals" in features)
            except ValueError as error:
                raise _create_error(str(error), filename, lines, node.lineno) from None
        elif converter := _CONVERTERS.get(node.type):
            converter(node)
    for leaf in tree.leaves():  # a comment may contain bytes that are invalid in the encoding
        if not leaf.prefix.isascii():
            leaf.prefix = leaf.prefix.encode("ascii", "replace").decode()
    converted_lines = str(tree).split("\n")
    for line_number in statement_lines:
        converted_lines[line_number - 1] = _expand_indentation(converted_lines[line_number - 1])

    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse("\n".join(converted_lines), filename, mode)
    except SyntaxError as error:
        message = f"cannot translate this Python 2 code: {error.msg}"
        raise _create_error(message, filename, lines, error.lineno or 1) from None
    assert isinstance(module, ast.Module | ast.Expression)
    edited_lines = {
        number
        for number, (line, converted) in enumerate(zip(lines, converted_lines, strict=True), 1)
        if line != converted
    }
    _restore_names_and_columns(module, edited_lines)
    return module, features


def _decode_source(source: bytes | str) -> tuple[str, str]:
    """Return the text of `source`, with a newline after each line, and its declared encoding."""
    encoding = "utf-8"
    if isinstance(source, bytes):
        ascii_lines = io.BytesIO(re.sub(rb"[\x80-\xff]", b"?", source[:1024]))
        encoding = detect_encoding(ascii_lines.readline)[0]
        source = source.removeprefix(codecs.BOM_UTF8).decode(encoding, "surrogateescape")
    return re.sub(r"\r\n?", "\n", source) + "\n", encoding


def _create_error(
    message: str, filename: str, lines: list[str], line_number: int, column: int = 0
) -> SyntaxError:
    line_number = min(line_number, len(lines) - 1)  # an error at the end of the file
    return SyntaxError(message, (filename, line_number, column + 1, lines[line_number - 1]))


def _find_future_features(text: str) -> Iterator[str]:
    """Yield the words of the `from __future__` imports, which determine the grammar."""
    header: list[str] = []
    for kind, value, *_ in tokenize.generate_tokens(io.StringIO(text).readline):
        if kind == token.NAME and (not header or header[-1] == "\n") and value != "from":
            break
        if kind not in (token.STRING, tokenize.COMMENT, tokenize.NL):
            header.append(value)
    for names in _FUTURE_IMPORT.findall(" ".join(header)):
        yield from re.findall(r"\w+", names)


def _parse_tree(text: str, features: Collection[str]) -> pytree.Node:
    grammar = pygram.python_grammar.copy()
    del grammar.keywords["nonlocal"]
    if "print_function" in features:
        del grammar.keywords["print"]
    return driver.Driver(grammar, convert=_build_node).parse_string(text)


def _build_node(grammar: object, raw_node: tuple) -> pytree.Base:
    """Build a node like `pytree.convert`, which would reduce a bare `print` to a name."""
    kind, _, context, children = raw_node
    if kind == _SYMBOLS.print_stmt:
        return pytree.Node(kind, children, context=context)
    return pytree.convert(grammar, raw_node)


def _find_statement_lines(tree: pytree.Node) -> Iterator[int]:
    starts_line = True
    for leaf in tree.leaves():
        if leaf.type not in (token.INDENT, token.DEDENT, token.ENDMARKER):
            if starts_line:
                yield leaf.lineno
            starts_line = leaf.type == token.NEWLINE


def _expand_indentation(line: str) -> str:
    """Replace the tabs that indent `line`: Python 2 allowed mixing them with spaces."""
    statement = line.lstrip(" \t")
    return line.removesuffix(statement).expandtabs(8) + statement


def _restore_names_and_columns(module: ast.AST, edited_lines: set[int]) -> None:
    """Undo the renaming of new keywords, and remove the columns of nodes on `edited_lines`.

    A traceback shows the original line, in which those columns would mark the wrong text.
    """
    original_names = {renamed: name for name, renamed in _NEW_KEYWORDS.items()}
    for node in ast.walk(module):
        for field in ("id", "attr", "arg", "name", "asname"):
            if (value := getattr(node, field, None)) in original_names:
                setattr(node, field, original_names[value])
        if isinstance(node, ast.expr | ast.stmt) and edited_lines & {node.lineno, node.end_lineno}:
            node.col_offset = node.end_col_offset = -1


def _append_text(node: pytree.Base, text: str) -> None:
    *_, last_leaf = node.leaves()
    last_leaf.value += text


def _convert_name(leaf: pytree.Leaf) -> None:
    leaf.value = _NEW_KEYWORDS.get(leaf.value, leaf.value)


def _convert_number(leaf: pytree.Leaf) -> None:
    """Convert `10L` and `0755`."""
    leaf.value = re.sub(r"^0(?=\d+$)", "0o", leaf.value.rstrip("lL"))


def _convert_not_equal(leaf: pytree.Leaf) -> None:
    leaf.value = "!="


def _convert_backquote(leaf: pytree.Leaf) -> None:
    leaf.value = f"({format_helper_name('repr')}((" if leaf is leaf.parent.children[0] else ")))"


def _convert_string(leaf: pytree.Leaf, encoding: str, is_unicode_default: bool) -> None:
    """Replace a literal with one for its Python 2 value, in the representation of `strings`."""
    match = _STRING_LITERAL.fullmatch(leaf.value)
    assert match
    prefix, body = match[1].lower(), match[3]
    if "f" in prefix or (prefix in ("", "r") and body.isascii() and "\\" not in body):
        return
    with warnings.catch_warnings(action="ignore"):  # Python 2 accepted unknown escapes
        if "u" in prefix or (is_unicode_default and "b" not in prefix):
            codec = "raw_unicode_escape" if "r" in prefix else "unicode_escape"
            # An unknown escape of a non-ASCII character must not merge with that one's own escape.
            if "r" not in prefix:
                body = re.sub(r"\\(.)", lambda m: m[0] if m[1].isascii() else "\\" + m[0], body)
            value = body.encode("raw_unicode_escape").decode(codec)
        else:
            data = encode_string(body, encoding)
            value = decode_bytes(data if "r" in prefix else codecs.escape_decode(data)[0])
    leaf.value = ascii(value) + " " + "\\\n'' " * leaf.value.count("\n")


def _convert_print(node: pytree.Node) -> None:
    """Convert `print >>f, a, b` to `Printer(f).write(a).write(b).end_line()`."""
    keyword, *rest = node.children
    keyword.value = format_helper_name("Printer") + "("
    if rest and rest[0].type == token.RIGHTSHIFT:
        rest[0].value = ""
    elif rest:
        keyword.value += ").write("
    separators = [child for child in rest if child.type == token.COMMA]
    for separator in separators:
        separator.value = ").write("
    if separators and separators[-1] is rest[-1]:
        separators[-1].value = ")"
    else:
        _append_text(node, ").end_line()")


def _convert_exec(node: pytree.Node) -> None:
    """Convert `exec code in globals, locals` to a call."""
    node.children[0].value = format_helper_name("exec") + "("
    if len(node.children) > 2:
        node.children[2].value = ","
    _append_text(node, ")")


def _convert_raise(node: pytree.Node) -> None:
    """Convert `raise kind, value, traceback`."""
    if len(node.children) > 2 and node.children[2].type == token.COMMA:
        node.children[0].value += f" {format_helper_name('create_exception')}("
        _append_text(node, ")")


def _convert_except(node: pytree.Node) -> None:
    """Convert `except kind, target` to `except bind(kind, [0 for target in ()])`.

    Python 3 allows only a name as the target. `rewrites` assigns to it in the handler's body.
    """
    if len(node.children) == 4:
        node.children[0].value += f" {format_helper_name('bind')}("
        node.children[2].value = ", [0 for "
        _append_text(node, " in ()])")


def _convert_tuple_parameter(node: pytree.Node) -> None:
    """Convert the parameter `(a, b)` to a name that encodes it, which `rewrites` unpacks."""
    if node.children[0].type != token.LPAR or node.parent.type in _NESTED_PARAMETER_SYMBOLS:
        return
    leaves = list(node.leaves())
    pattern = "".join(leaf.value for leaf in leaves)
    newline_count = sum(leaf.prefix.count("\n") for leaf in leaves[1:])
    for leaf in leaves[1:]:
        leaf.prefix = leaf.value = ""
    name = format_helper_name(f"tuple_{pattern.encode().hex()}")
    leaves[0].value = f" {name}" + "\\\n" * newline_count


def _convert_comprehension_tuple(node: pytree.Node) -> None:
    """Parenthesize the iterable of `[x for x in 1, 2]`."""
    next(node.leaves()).prefix += " ("
    _append_text(node, ")")


_NESTED_PARAMETER_SYMBOLS = (_SYMBOLS.tfplist, _SYMBOLS.vfplist, _SYMBOLS.tfpdef, _SYMBOLS.vfpdef)
_CONVERTERS = {
    token.NAME: _convert_name,
    token.NUMBER: _convert_number,
    token.NOTEQUAL: _convert_not_equal,
    token.BACKQUOTE: _convert_backquote,
    _SYMBOLS.print_stmt: _convert_print,
    _SYMBOLS.exec_stmt: _convert_exec,
    _SYMBOLS.raise_stmt: _convert_raise,
    _SYMBOLS.except_clause: _convert_except,
    _SYMBOLS.tfpdef: _convert_tuple_parameter,
    _SYMBOLS.vfpdef: _convert_tuple_parameter,
    _SYMBOLS.testlist_safe: _convert_comprehension_tuple,
}
