"""The option that chooses the language of what a command prints."""

import argparse
from collections.abc import Callable
from functools import wraps

from tallybayes.language import LANGUAGES, locale_language, speaking

Run = Callable[[argparse.Namespace], None]


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lang",
        choices=LANGUAGES,
        default=locale_language(),
        help="(default: that of the locale)",
    )


def in_language(run: Run) -> Run:
    @wraps(run)
    def run_speaking(options: argparse.Namespace) -> None:
        with speaking(options.lang):
            run(options)

    return run_speaking
