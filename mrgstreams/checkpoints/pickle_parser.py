"""A pickle parser that builds plain records, and never imports, calls or hashes an object.

The standard unpickler is unsafe even with proxy classes: a corrupt file can make it allocate
unbounded memory or overflow the C stack.
"""

import codecs
import io
import pickletools
from dataclasses import dataclass, field
from typing import Any

_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_APPEND_OPCODES = ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS")


@dataclass(eq=False, repr=False, slots=True)
class Record:
    """The constructor arguments and the state of any object except a number or a string."""

    members: list[Any] = field(default_factory=list)  # for a call: [function, arguments]
    state: Any = None


@dataclass(eq=False, slots=True)
class Reference:
    """An object that is stored outside the pickle, under a persistent id."""

    name: Any


def parse_stateful_records(file: io.BytesIO) -> list[Record]:
    """Parse one pickle from `file`, and return the objects that a BUILD opcode gives a state."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}
    built: list[Record] = []

    def pop_from(start: int) -> list[Any]:
        if start < 0:
            raise ValueError("an opcode has too few operands")
        popped = stack[start:]
        del stack[start:]
        return popped

    while True:
        opcode, argument = _read_instruction(file)
        name = opcode.name
        if name == "STOP":
            return built
        if name == "MARK":
            marks.append(len(stack))
        elif name == "POP" and marks and marks[-1] == len(stack):
            marks.pop()
        elif name.endswith("PUT") or name == "MEMOIZE":
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET") or name == "DUP":
            stack.append(stack[-1] if argument is None else memo[argument])
        elif name == "BUILD":
            stack[-2].state = stack[-1]
            stack.pop()
            built.append(stack[-1])
        elif name.endswith("PERSID"):
            stack.append(Reference(stack.pop() if argument is None else argument))
        elif name != "READONLY_BUFFER":
            if pickletools.markobject in opcode.stack_before:
                operands = pop_from(marks.pop())
            else:
                operands = pop_from(
                    len(stack) - len(opcode.stack_before) + (name in _APPEND_OPCODES)
                )
            if name in _APPEND_OPCODES:
                stack[-1].members += operands
            elif opcode.stack_after:
                is_literal = argument is not None and not operands
                stack.append(argument if is_literal else _CONSTANTS.get(name, Record(operands)))


def _read_instruction(file: io.BytesIO) -> tuple[pickletools.OpcodeInfo, Any]:
    code = file.read(1)
    if code not in _OPCODES:
        raise ValueError(
            f"byte {file.tell()} is not a pickle opcode" if code else "unexpected end of data"
        )
    opcode = _OPCODES[code]
    if opcode.name == "STRING":  # pickletools rejects the non-ASCII bytes of Python 2's arrays
        return opcode, codecs.decode(file.readline().rstrip()[1:-1], "unicode_escape")
    return opcode, opcode.arg and opcode.arg.reader(file)
