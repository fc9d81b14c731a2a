"""The files in a folder, and the classes that their places give them."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tallybayes.files.inputs import Input

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "table_of_contents"}
_MAILDIR = {"cur", "new", "tmp"}
_OWN_MAIL = "Inbox"  # a Maildir's messages, beside those in its folders


@dataclass
class Directory:
    """The files directly in one directory. Only their names are held, as there may be millions."""

    name: str
    path: str
    subfolders: tuple[str, ...]  # from the folder that was given
    files: list[str]
    label: str | None
    is_mail: bool = False

    def inputs(self) -> Iterator[Input]:
        name, path = self.name + os.sep, self.path + os.sep
        return (Input(name + _valid(file), path + file, self.subfolders, self.label) for file in self.files)


def directories(folder: Input) -> list[Directory]:
    """Those with files, in order of name. A subfolder's name is the label of all that lies below it."""
    top = Directory(_valid(folder.name).replace("/", os.sep).rstrip(os.sep), folder.path, (), [], None)
    return [directory for directory in _walk(top, ()) if directory.files]


def _walk(here: Directory, above: tuple[Path, ...]) -> Iterator[Directory]:
    real = Path(here.path).resolve()
    if real in above:  # a link that leads back up
        return
    folders = []
    with os.scandir(here.path) as entries:
        for entry in entries:
            if entry.is_dir():
                folders.append(entry.name)
            elif entry.is_file() and _is_visible(entry.name):
                here.files.append(entry.name)
    here.files.sort()
    visible = set(filter(_is_visible, folders))
    if visible - {"new"} and visible <= _MAILDIR:
        # The files beside a Maildir's messages are a server's own, and its folders have hidden names.
        boxes = [name for name in folders if name not in visible and Path(here.path, name, "cur").is_dir()]
        own_label = here.label or (_OWN_MAIL if boxes else None)
        below = [(name, own_label, True) for name in visible - {"tmp"}]
        below += [(name, here.label or class_name(name.lstrip(".")), False) for name in boxes]
    else:
        yield here
        below = [(name, here.label or class_name(name), False) for name in visible]
    for name, label, is_mail in sorted(below):
        shown, path = here.name + os.sep + _valid(name), here.path + os.sep + name
        yield from _walk(Directory(shown, path, (*here.subfolders, name), [], label, is_mail), (*above, real))


def class_name(name: str) -> str:
    """macOS keeps accents apart in names, and its Mail exports a mailbox as a folder NAME.mbox."""
    return unicodedata.normalize("NFC", _valid(name)).removesuffix(".mbox")


def _is_visible(name: str) -> bool:
    return not (name.startswith(".") or name.endswith(".msf") or name in _CLUTTER)


def _valid(name: str) -> str:
    """Python holds the bytes of a name that is not UTF-8 as characters that no text may have."""
    return name.encode(errors="backslashreplace").decode()
