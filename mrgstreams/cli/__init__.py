"""`python -m mrgstreams`."""

import argparse
import os
import sys
from collections.abc import Sequence

from mrgstreams.cli import bits, check, run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m mrgstreams")
    commands = parser.add_subparsers(dest="command", required=True)
    checker = commands.add_parser("check", help="describe this installation and verify its numbers")
    checker.add_argument(
        "--compile",
        nargs="+",
        metavar="ARCH",
        help="only compile a CUDA kernel of every distribution, as for sm_90; needs no GPU",
    )
    words = commands.add_parser("bits", help="write raw 32-bit words to a pipe, for test batteries")
    words.add_argument("--seed", type=_parse_count, default=0)
    words.add_argument("--count", type=_parse_count, help="the number of words; by default, no end")
    words.add_argument(
        "--layout",
        choices=bits.LAYOUTS,
        default="one-draw",
        help=f"one endless draw (the default), successive draws of {bits.SMALL_DRAW_SIZE} words, "
        f"or {bits.GENERATOR_COUNT} generators with consecutive seeds in turn",
    )
    words.add_argument(
        "--method",
        choices=bits.METHODS,
        default="bits",
        help="the values of bits() (the default), or the leading 16 bits of two uniforms",
    )
    launcher = commands.add_parser(
        "run",
        help="run a program written for Theano, unedited",
        usage="%(prog)s [-h] [--python2] (SCRIPT | -m MODULE) [ARGS ...]",
    )
    launcher.add_argument("--python2", action="store_true", help="the program is Python 2")
    launcher.add_argument("-m", dest="is_module", action="store_true", help="run a module by name")
    launcher.add_argument("target", metavar="SCRIPT", help="the program, followed by its arguments")

    launcher_arguments, program_arguments = _split_arguments(
        sys.argv[1:] if argv is None else list(argv)
    )
    arguments = parser.parse_args(launcher_arguments)
    if arguments.command == "run":
        if not arguments.is_module and not os.path.exists(arguments.target):
            launcher.error(f"there is no file {arguments.target!r}; name a module with -m")
        return run.run_program(
            arguments.target, program_arguments, arguments.is_module, arguments.python2
        )
    if arguments.command == "check":
        return check.compile_kernels(arguments.compile) if arguments.compile else check.run()
    return bits.run(arguments.layout, arguments.method, arguments.seed, arguments.count)


def _split_arguments(argv: list[str]) -> tuple[list[str], list[str]]:
    """Split `argv` after the program's name: argparse must not see what follows."""
    if argv[:1] != ["run"]:
        return argv, []
    targets = (index for index, text in enumerate(argv) if index and not text.startswith("-"))
    end = next(targets, len(argv)) + 1
    return argv[:end], argv[end:]


def _parse_count(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a non-negative integer")
    return int(text)
