"""Files that are each one document, and mailboxes, as rows of `file`, `text` and `label`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats import text
from tallybayes.files.formats.corpus.folders import Directory, class_name
from tallybayes.files.formats.encoding import encoding_of
from tallybayes.files.inputs import Input
from tallybayes.files.source import FILE, WARNING, Chunk, NumberTypes, Request, Source
from tallybayes.language import tr, translatable
from tallybayes.limits import MAX_CELL_BYTES, MAX_ROW_BYTES
from tallybayes.naming import is_named_as_table

HEAD_BYTES = 2**15
_MOST_NAMED = 20
_MAILBOX = re.compile(rb"From \S.*\n[!-9;-~]+:")
_HEADERS = re.compile(rb"(?:[!-9;-~]++:.*+\n?(?:[ \t].*+\n?)*+)++")
# A note or a news article may begin with From and Subject, but only mail has one of these too.
_MAIL_HEADERS = {b"received", b"return-path", b"to", b"message-id", b"mime-version", b"content-type"}

Document = tuple[str, str, str | None]


def is_mail(name: str, head: bytes) -> bool:
    """Whether a file is a message or a mailbox."""
    if name.lower().endswith((".eml", ".mbox")) or _MAILBOX.match(head):
        return True
    headers = _HEADERS.match(head)
    names = set(re.findall(rb"(?m)^([\w-]+):", headers[0].lower())) if headers else set()
    return bool(names & {b"from", b"subject"} and names & _MAIL_HEADERS)


class DocumentSource(Source):
    is_typed = True

    def __init__(
        self, given: Input, places: Sequence[Directory | Input], request: Request, has_rivals: bool
    ) -> None:
        """`has_rivals` tells that there is more than one file, so that a mailbox's name can be a class."""
        super().__init__(given)
        self._places = places
        self._options = request.options
        self._has_rivals = has_rivals
        self.columns = [FILE + "_name" * (request.text_column == FILE), *request.corpus_columns]
        self.text_columns, self.identifier = set(self.columns), self.columns[0]
        self._names: list[pl.Series] = []
        self._faults: dict[str, list[str]] = defaultdict(list)

    def describe(self) -> str:
        return tr("documents, one to a file or message")

    def notes(self) -> list[str]:
        return [f"{WARNING}{tr(fault)}: {_listed(names)}" for fault, names in self._faults.copy().items()]

    def place(self, row: int) -> str:
        return str(pl.concat(self._names)[row]) if self._names else self.file.name

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        self._names, self._faults = [], defaultdict(list)
        total = sum(len(place.files) if isinstance(place, Directory) else 1 for place in self._places)
        rows, size = [], 0
        for number, (file, is_message) in enumerate(self._files()):
            for row in self._documents(file, is_message):
                rows.append(row)
                size += len(row[0]) + len(row[1])
                if size >= text.BLOCK_BYTES:
                    yield self._chunk(rows, wanted, number / total)
                    rows, size = [], 0
        if rows:
            yield self._chunk(rows, wanted, 1.0)

    def _chunk(self, rows: list[Document], wanted: Sequence[str], done: float) -> Chunk:
        columns = zip(self.columns, zip(*rows, strict=True), strict=True)
        frame = pl.DataFrame([pl.Series(name, values, pl.String) for name, values in columns])
        self._names.append(frame.to_series())
        return Chunk(frame[list(wanted)], done)

    def _files(self) -> Iterator[tuple[Input, bool]]:
        for place in self._places:
            if isinstance(place, Input):
                yield place, False
                continue
            for file in place.inputs():
                if is_named_as_table(file.name) and not self._options.documents:
                    self._faults[translatable("tables among the documents, skipped")].append(file.name)
                else:
                    yield file, place.is_mail

    def _documents(self, file: Input, is_message: bool) -> Iterator[Document]:
        """A file that cannot be read is named in the notes, and stops nothing."""
        try:
            data = file.head(HEAD_BYTES)
            if _MAILBOX.match(data) and not is_message:
                yield from self._mailbox(file)
                return
            if len(data) == HEAD_BYTES:
                data = file.head(MAX_ROW_BYTES)
        except OSError, TallyBayesError:
            self._faults[translatable("files that cannot be opened, skipped")].append(file.name)
            return
        if is_message or is_mail(file.name, data):
            if data or not file.name.lower().endswith(".mbox"):
                yield file.name, self._message(file.name, data), file.label
        elif len(data) > MAX_CELL_BYTES:
            self._faults[tr("files over the limit of {size} MB, skipped", size=MAX_CELL_BYTES >> 20)].append(
                file.name
            )
        elif (content := self._text(file.name, data)) is not None:
            yield file.name, content, file.label

    def _text(self, name: str, data: bytes) -> str | None:
        encoding = self._options.encoding or encoding_of([data])
        if encoding is None:
            self._faults[translatable("files that are not text, skipped")].append(name)
            return None
        try:
            content = data.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n")
        except UnicodeError:
            self._faults[translatable("documents with damaged characters, skipped (see --encoding)")].append(
                name
            )
            return None
        if name.lower().endswith((".html", ".htm")):
            from tallybayes.files.formats.corpus.markup import text_of_html

            return text_of_html(content)
        return content

    def _mailbox(self, file: Input) -> Iterator[Document]:
        from tallybayes.files.formats.corpus.mail import messages_in

        messages = messages_in(file)
        first = list(islice(messages, 2))
        # Collections of single messages keep the line that would begin each in a mailbox.
        is_collection = len(first) > 1 or file.name.lower().endswith((".mbox", ".mbx"))
        own_label = (
            class_name(Path(file.name.removesuffix(".gz")).stem)
            if is_collection and self._has_rivals
            else None
        )
        for number, data in enumerate(chain(first, messages), 1):
            name = f"{file.name}#{number}" if is_collection else file.name
            yield name, self._message(name, data), file.label or own_label

    def _message(self, name: str, data: bytes) -> str:
        from tallybayes.files.formats.corpus.mail import Mail

        mail = Mail(data)
        if mail.is_damaged:
            self._faults[translatable("damaged messages, read as far as they could be")].append(name)
        return mail.text


def _listed(names: list[str]) -> str:
    return f"{len(names):,} ({', '.join(names[:_MOST_NAMED])}{', ...' * (len(names) > _MOST_NAMED)})"
