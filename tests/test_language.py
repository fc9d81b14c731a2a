import ast
import locale
import string
from pathlib import Path
from typing import get_args

import jinja2
import polib
import pytest

import tallybayes as tb
from tallybayes.core.plan import IGNORE
from tallybayes.families import FAMILIES
from tallybayes.families.defaults import Reason
from tallybayes.language import locale_language

SOURCE = Path(tb.__file__).parent
# How many of each function's first arguments are messages.
MARKERS = {"tr": 1, "tr_n": 2, "translatable": 1}
CATALOGUE = polib.pofile(SOURCE / "locales" / "zh.po", encoding="utf-8")


def marked_arguments():
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and (count := MARKERS.get(getattr(node.func, "id", None))):
                assert not isinstance(node.args[0], ast.JoinedStr), f"an f-string in {path}:{node.lineno}"
                yield node.args[:count]
    for path in SOURCE.rglob("*.html"):
        for node in jinja2.Environment().parse(path.read_text(encoding="utf-8")).find_all(jinja2.nodes.Call):
            if count := MARKERS.get(getattr(node.node, "name", None)):
                yield node.args[:count]


def fields(message):
    return {(name, style) for _, name, style, _ in string.Formatter().parse(message) if name}


def test_the_catalogue_has_every_message_and_no_other():
    literals = ast.Constant, jinja2.nodes.Const
    messages = {found[0].value for found in marked_arguments() if isinstance(found[0], literals)}
    messages |= {*FAMILIES, IGNORE, *get_args(Reason)}
    translated = {entry.msgid for entry in CATALOGUE.translated_entries()}
    assert sorted(messages - translated) == []
    assert sorted(translated - messages) == []


def test_translations_keep_the_fields():
    for entry in CATALOGUE:
        translation = entry.msgstr or entry.msgstr_plural[0]
        assert fields(translation) == fields(entry.msgid_plural or entry.msgid), entry.msgid


@pytest.mark.parametrize(
    ("variables", "system", "expected"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "C", "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "en_GB.UTF-8"}, "C", "en"),
        ({"LANG": "en_GB.UTF-8", "LANGUAGE": "zh_CN:en", "LC_ALL": ""}, "C", "zh"),
        ({"LANG": "de_DE"}, "C", "en"),
        ({}, "C", "en"),
        ({}, "Chinese (Simplified)_China.936", "zh"),
        ({}, "zh-CN", "zh"),
        ({}, "English_United States.1252", "en"),
    ],
)
def test_the_locale_chooses_the_language(monkeypatch, variables, system, expected):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(locale, "setlocale", lambda category: system)
    assert locale_language() == expected
