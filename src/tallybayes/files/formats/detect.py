"""Telling a file's format from its content, whatever it is called."""

import re

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats.delimited.source import DelimitedSource
from tallybayes.files.formats.text import TextFile
from tallybayes.files.inputs import Input
from tallybayes.files.source import Request, Source

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE)
_JSON_LINES = re.compile(r'(?:\s*+(?:#|//|```).*+)*+\s*+\{\s*["}]')
_OTHER_FORMATS = {
    r'\s*\[\s*\{\s*"': "a JSON array. Save it as JSON Lines, with one object on each line",
    r"(?i)\s*<(?:!doctype html|html|\?xml|table)": "a web page or XML. Save the table as CSV or xlsx",
    r"version https://git-lfs": "a Git LFS pointer. Fetch the data with git lfs pull",
}


def open_source(file: Input, request: Request) -> Source:
    """Each format's module is imported only when a file needs it."""
    magic = file.head(4)
    if magic == b"PAR1" and (file.path.suffix.lower() == ".parquet" or b"\0" in file.head(200)):
        from tallybayes.files.formats.parquet import ParquetSource

        return ParquetSource(file)
    if magic in _WORKBOOKS:
        from tallybayes.files.formats.workbook import WorkbookSource

        return WorkbookSource(file, request)
    text = TextFile(file, request.options.encoding)
    sample = text.sample()
    if not sample.strip(" \n\t,;|"):
        raise TallyBayesError(f"{file.name} is empty.")
    if _ARFF.match(sample):
        from tallybayes.files.formats.arff import ArffSource

        return ArffSource(text)
    if request.options.separator is None:
        if _JSON_LINES.match(sample):
            from tallybayes.files.formats.jsonl import JsonLinesSource

            return JsonLinesSource(text)
        for pattern, what in _OTHER_FORMATS.items():
            if re.match(pattern, sample):
                raise TallyBayesError(f"{file.name} is {what}.")
    return DelimitedSource(text, sample, request)
