"""The options that say how every text column is read."""

import argparse
from pathlib import Path
from typing import Any

from tallybayes.errors import TallyBayesError
from tallybayes.families import Text
from tallybayes.families.text import MODELS
from tallybayes.files.formats.text import TextFile
from tallybayes.files.inputs import Input


def add_text(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("text")
    add = group.add_argument
    add("--ngrams", type=_sizes, metavar="MIN-MAX", help="the tokens in an n-gram (default: 1-2)")
    add("--analyzer", choices=("word", "char"), help="whether tokens are words (the default) or characters")
    add("--stop-words", action="append", default=[], metavar="FILE", help="words to drop, one on each line")
    add("--stop-word", action="append", default=[], metavar="WORD", help="a word to drop")
    add("--text-model", choices=MODELS, help="a textbook model of text, with the textbook's smoothing")
    switch = argparse.BooleanOptionalAction
    add("--balance", action=switch, help="smooth a small class less (default: unless --text-model is given)")
    add("--binary", action=switch, help="count an n-gram once per document (the default)")
    add("--min-count", type=float, metavar="N", help="pass over n-grams with a lower count in all")
    add("--max-words", type=int, metavar="N", help="past this many n-grams, drop the rarest")


def text_family(options: argparse.Namespace) -> Text | None:
    """None if no option was given."""
    names = "ngrams", "analyzer", "balance", "binary", "min_count", "max_words"
    given: dict[str, Any] = {name: getattr(options, name) for name in names}
    stop_words = [*options.stop_word, *(word for path in options.stop_words for word in _words_in(path))]
    given |= {"model": options.text_model, "stop_words": stop_words or None}
    given = {name: value for name, value in given.items() if value is not None}
    return Text(**given) if given else None


def _sizes(text: str) -> tuple[int, int]:
    sizes = text.replace(",", "-").split("-")
    if len(sizes) > 2 or not all(map(str.isdecimal, sizes)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a range such as 1-3, or one size")
    return int(sizes[0]), int(sizes[-1])


def _words_in(path: str) -> list[str]:
    if not Path(path).exists():
        raise TallyBayesError(f"There is no file {path}. --stop-words takes a file, and --stop-word a word.")
    return [line.strip() for line in TextFile(Input(path, path), None).lines() if line.strip()]
