"""The command line. Each command is a module with `add_arguments` and `run`, imported only when called."""

import argparse
import errno
import functools
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from tallybayes import __version__
from tallybayes.cli.console import notice
from tallybayes.cli.options import with_priors_in_pairs
from tallybayes.cli.outputs import check_outputs
from tallybayes.errors import TallyBayesError
from tallybayes.language import LANGUAGES, locale_language, speaking
from tallybayes.paths import expanded

COMMANDS = {
    "fit": "learn a model from labelled rows",
    "predict": "give each row a class and probabilities",
    "explain": "show the arithmetic behind one prediction",
    "inspect": "show what a model has learned",
    "evaluate": "measure accuracy and calibration, by cross-validation or on a test file",
    "drift": "compare new rows with those that a model has learned",
    "update": "learn more rows, or forget some",
    "merge": "add up models that share a plan",
    "export": "write a model as a SQL query or an ONNX file",
}

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def parser_for(command: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"tallybayes.cli.{command}")
    parser = argparse.ArgumentParser(f"tallybayes {command}", description=module.__doc__, allow_abbrev=False)
    module.add_arguments(parser)
    parser.add_argument(
        "--lang", choices=LANGUAGES, default=locale_language(), help="(default: that of the locale)"
    )
    parser.set_defaults(run=module.run)
    return parser


def _top_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tallybayes", description="Naive Bayes that is instant and explains itself."
    )
    parser.add_argument("--version", action="version", version=f"tallybayes {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command, purpose in COMMANDS.items():
        commands.add_parser(command, help=purpose)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or arguments[0] not in COMMANDS:
        _top_parser().parse_args(arguments or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a character
    try:
        options = parser_for(arguments[0]).parse_intermixed_args(with_priors_in_pairs(arguments[1:]))
        for name in {"data", "models"} & vars(options).keys():
            setattr(options, name, expanded(getattr(options, name)))
        check_outputs(arguments[0], options)
        with speaking(options.lang):
            options.run(options)
        sys.stdout.flush()
    except TallyBayesError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("The machine ran out of memory.")
    except OSError as error:
        if error.filename is None:
            # Python flushes standard output once more on exit, and would report the same error again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # Windows reports a closed pipe as an invalid argument.
        if isinstance(error, BrokenPipeError) or (error.errno == errno.EINVAL and error.filename is None):
            return _PIPE_CLOSED
        return _fail(f"{error.filename or 'Cannot write'}: {error.strerror or error}.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def program() -> int:
    """`main`, in a process of its own."""
    from tallybayes.kernels import jit

    # Most objects are made by imports and live to the end; searching them for cycles is wasted.
    gc.set_threshold(500_000)
    if sys.stderr.isatty():
        jit.on_compile = _announce_compiling
    status = main()
    gc.freeze()
    return status


@functools.cache
def _announce_compiling() -> None:
    print("Compiling for this job; later runs will not have to.", file=sys.stderr)


def _fail(message: str) -> int:
    notice(f"tallybayes: error: {message}")
    return 1
