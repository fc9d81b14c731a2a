"""The language of worked examples, summaries and reports. Errors are always in English.

Messages are written in English, with fields in braces, and translated in `locales/<language>.po`.
"""

import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from tallybayes.errors import TallyBayesError

LANGUAGES = "en", "zh"

_current = ContextVar("language", default="en")


def locale_language() -> str:
    """Chinese if the user's locale is, and otherwise English."""
    variables = map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of them, and has names such as "Chinese (Simplified)_China.936".
    name = next(filter(None, variables), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def checked_language(language: str) -> str:
    if language not in LANGUAGES:
        raise TallyBayesError(f"lang must be {' or '.join(map(repr, LANGUAGES))}, not {language!r}.")
    return language


def current_language() -> str:
    return _current.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Within the block, this thread's messages are in that language."""
    token = _current.set(checked_language(language))
    try:
        yield
    finally:
        _current.reset(token)


def tr(message: str, /, **fields: Any) -> str:
    """The message in the current language, with its fields filled in."""
    if (language := _current.get()) != "en":
        message = _catalogue(language).get(message, message)
    return message.format(**fields) if fields else message


def tr_n(singular: str, plural: str, n: float, /, **fields: Any) -> str:
    """`tr` for a message about `n` things, which is also its field `n`."""
    # Chinese has one form, which a catalogue files under the singular.
    return tr(singular if n == 1 or _current.get() != "en" else plural, n=n, **fields)


def translatable(message: str) -> str:
    """Mark a message that is kept as data, to go through `tr` when it is shown."""
    return message


@cache
def _catalogue(language: str) -> dict[str, str]:
    """Read from the source, which takes milliseconds, so that there is no compiled copy to go stale."""
    import polib

    entries = polib.pofile(str(Path(__file__).with_name("locales") / f"{language}.po"), encoding="utf-8")
    return {entry.msgid: entry.msgstr or entry.msgstr_plural[0] for entry in entries.translated_entries()}
