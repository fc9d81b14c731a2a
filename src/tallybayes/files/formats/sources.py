"""The sources of rows behind some paths: tables, files of lines, or documents."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats.corpus.documents import HEAD_BYTES, DocumentSource, is_mail
from tallybayes.files.formats.corpus.folders import Directory, class_name, directories
from tallybayes.files.formats.corpus.lines import LinesSource
from tallybayes.files.formats.detect import is_fasttext, open_source
from tallybayes.files.formats.text import TextFile
from tallybayes.files.inputs import STANDARD_INPUT, ZIP, Input
from tallybayes.files.names import match_names
from tallybayes.files.source import Request, Source
from tallybayes.naming import POSITIONAL_NAME, is_named_as_table, positional_name

Place = Directory | Input

_SPLIT = re.compile(
    r"(?:.*[-_ ])?(?:train(?:ing)?|test(?:ing)?|dev|val(?:id(?:ation)?)?)|(?:训练|测试|验证)集?", re.I
)


def open_sources(inputs: Sequence[Input], request: Request, cleanup: ExitStack) -> list[Source]:
    places = _places(inputs, request, cleanup)
    if request.options.lines:
        return _files_of_lines(places, request)
    opened: list[Source | Place] = []
    for place in places:
        opened.append(source := _table_in(place, request) or place)
        if len(opened) == 1 and isinstance(source, Source):
            request = replace(request, names=match_names(source.columns, request.names))
    has_rivals = len(places) > 1 or any(isinstance(place, Directory) and place.files[1:] for place in places)
    sources: list[Source] = []
    for is_table, run in groupby(opened, lambda item: isinstance(item, Source)):
        items = list(run)
        sources += [item for item in items if isinstance(item, Source)]
        if not is_table:
            documents = [item for item in items if not isinstance(item, Source)]
            sources.append(
                DocumentSource(Input(documents[0].name, documents[0].path), documents, request, has_rivals)
            )
        elif request.options.label is not None:
            raise TallyBayesError("--label gives documents their class. Name a table's column with --target.")
    return sources


def _places(inputs: Sequence[Input], request: Request, cleanup: ExitStack) -> list[Place]:
    """The files that were given, and the directories below the folders, with their labels."""
    found = [
        _in_folder(given, request) if Path(given.path).is_dir() else [_unzipped(given, cleanup)]
        for given in inputs
    ]
    places = [place for some in found for place in some]
    # Folders that hold no classes, given side by side, are the classes.
    are_classes = len(inputs) > 1 and not any(place.label for place in places)
    for given, some in zip(inputs, found, strict=True):
        for place in some:
            if request.options.label is not None:
                place.label = request.options.label
            elif are_classes and isinstance(place, Directory):
                place.label = class_name(Path(given.path).absolute().name)
    return places


def _unzipped(file: Input, cleanup: ExitStack) -> Input:
    if file.head(len(ZIP)) != ZIP:
        return file
    from tallybayes.files.formats.archive import unzipped

    return unzipped(file, cleanup)


def _in_folder(folder: Input, request: Request) -> Sequence[Place]:
    found = directories(folder)
    if parts := list(_parquet_parts(found)):
        return parts
    if not found:
        raise TallyBayesError(f"{folder.name} is a folder with no files.")
    splits = {directory.subfolders[0] for directory in found if directory.subfolders[1:]}
    is_for_labels = request.text_column is None and request.options.label is None
    if is_for_labels and splits and all(map(_SPLIT.fullmatch, splits)):
        raise TallyBayesError(
            f"The subfolders of {folder.name} are parts of a corpus, not its classes. "
            f"Name one of them, such as {Path(folder.name, max(splits))}."
        )
    n_tables = sum(is_named_as_table(name) for directory in found for name in directory.files)
    if 2 * n_tables > sum(len(directory.files) for directory in found) and not request.options.is_corpus:
        raise TallyBayesError(
            f"{folder.name} is a folder of tables, with no Parquet files. "
            "Name the files to read, or pass --documents if each is one document."
        )
    return found


def _parquet_parts(found: Sequence[Directory]) -> Iterator[Input]:
    """Less the markers that Spark leaves. Hive's parts have no ending, so the first file speaks for all."""
    for directory in found:
        if any(step.startswith("_") for step in directory.subfolders):
            continue
        names = [name for name in directory.files if not name.startswith("_")]
        if names and Input(directory.name, str(Path(directory.path, names[0]))).is_parquet():
            yield from (file for file in replace(directory, files=names).inputs() if file.is_parquet())
        else:
            yield from replace(
                directory, files=[name for name in names if name.endswith(".parquet")]
            ).inputs()


def _table_in(place: Place, request: Request) -> Source | None:
    """None for documents. For a model of text alone, so is any file that is no table with its column."""
    if (
        isinstance(place, Directory)
        or request.options.documents
        or is_mail(place.name, place.head(HEAD_BYTES))
    ):
        return None
    column = request.text_column
    if column is None or is_named_as_table(place.name) or place.name == STANDARD_INPUT:
        return open_source(place, request)
    # A sentence with a comma in it would pass for a row with no header.
    is_later_cell = POSITIONAL_NAME.fullmatch(column) and column != positional_name(0)
    if is_later_cell and not re.match(rb"\s*.*(?:[\t|]|[,;]\S)", place.head(HEAD_BYTES)):
        return None
    try:
        source = open_source(place, request)
    except TallyBayesError:
        return None
    return source if column in match_names(source.columns, request.names) else None


def _files_of_lines(places: Sequence[Place], request: Request) -> list[Source]:
    files = [
        file for place in places for file in (place.inputs() if isinstance(place, Directory) else [place])
    ]
    texts = [TextFile(file, request.options.encoding) for file in files]
    are_fasttext = [is_fasttext(text.opening()) for text in texts]
    if len(files) > 1 and not any(are_fasttext) and not any(file.label for file in files):
        # Each file is a class: pos.txt and neg.txt, reviews.pos and reviews.neg, or pos/a.txt and neg/a.txt.
        paths = [Path(file.name.removesuffix(".gz")) for file in files]
        choices = zip(*((path.stem, path.suffix[1:], path.parent.name) for path in paths), strict=True)
        names = next((names for names in choices if len(set(names)) > 1), ())
        for file, name in zip(files, names, strict=False):
            file.label = class_name(name) or None
    return [LinesSource(text, request, marked) for text, marked in zip(texts, are_fasttext, strict=True)]
