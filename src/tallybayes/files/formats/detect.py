"""Telling a file's format from its content, whatever it is called."""

import re

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats.corpus.lines import FASTTEXT_LABEL, LinesSource
from tallybayes.files.formats.delimited.source import DelimitedSource
from tallybayes.files.formats.json_pipe import JsonPipeSource
from tallybayes.files.formats.json_records import JsonArraySource, JsonLinesSource
from tallybayes.files.formats.text import TextFile
from tallybayes.files.inputs import ZIP, Input
from tallybayes.files.source import Request, Source
from tallybayes.naming import MODEL_SIGNATURE, POSITIONAL_NAME

_HEAD_BYTES = 2**16
_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE)
# JSON has no comments, but a file with some is better refused as JSON than read as CSV.
_COMMENTS = r"(?:\s*+(?:#|//|```).*+)*+\s*+"
_JSON_LINES = re.compile(_COMMENTS + r'\{\s*["}]')
_JSON_ARRAY = re.compile(_COMMENTS + r'\[\s*(?:\{\s*["}]|\[\s*[-"\d]|\]\s*$)')

_AS_CSV = "Save it as CSV, or convert it: pandas.{}(PATH).to_parquet('data.parquet')"
_OTHER_FORMATS = {
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|\?xml|table)": (
        "a web page or XML. Save the table as CSV or xlsx"
    ),
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the data with git lfs pull",
    rb"(?:\s*+#.*+)*+\s*+[-+\d.,e]+(?:[ \t]+qid:\d+)?"
    rb"(?:[ \t]+\d+:[-+]?[\d.]+(?:[eE][-+]?\d+)?)+[ \t]*(?:#.*)?\r?\n": (
        "in the libsvm format. Read it in Python, and fit on the result: "
        "sklearn.datasets.load_svmlight_file(PATH). If it is a table, give its --separator"
    ),
    rb"\$FL[23]@\(#\)": f"an SPSS file. {_AS_CSV.format('read_spss')}",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": f"a Stata file. {_AS_CSV.format('read_stata')}",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": f"a SAS file. {_AS_CSV.format('read_sas')}",
    rb"ARROW1\x00": f"a Feather file. {_AS_CSV.format('read_feather')}",
    rb"RD[XA][23]\n|X\n\x00\x00\x00[\x02\x03]": "an R data file. In R, save the table with write.csv",
    rb"SQLite format 3\x00": "a SQLite database. Export the table as CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar": (
        "an archive other than zip and gzip. Unpack it first"
    ),
    MODEL_SIGNATURE: "a model, not data. The model comes first, and then the data",
}


def open_source(file: Input, request: Request) -> Source:
    """The table in a file. A format's library is imported only when a file needs it."""
    head, options = file.head(_HEAD_BYTES), request.options
    if file.is_parquet():
        from tallybayes.files.formats.parquet import ParquetSource

        return ParquetSource(file)
    if head.startswith(_WORKBOOKS):
        from tallybayes.files.formats.workbook import WorkbookSource

        return WorkbookSource(file, request)
    for pattern, what in _OTHER_FORMATS.items() if options.separator is None else ():
        if re.match(pattern, head):
            raise TallyBayesError(f"{file.name} is {what}.")
    text = TextFile(file, options.encoding)
    if file.is_live:
        return JsonPipeSource(text, request)
    opening = text.opening()
    if _ARFF.match(opening):
        from tallybayes.files.formats.arff import ArffSource

        return ArffSource(text)
    if options.separator is None:
        if _JSON_ARRAY.match(opening):
            return JsonArraySource(text)
        if _JSON_LINES.match(opening):
            return JsonLinesSource(text)
        # Whoever asks for column_2 takes the file for a table with no header.
        if is_fasttext(opening) and not any(
            map(POSITIONAL_NAME.fullmatch, set(request.names) - {request.text_column})
        ):
            return LinesSource(text, request, is_fasttext=True)
    return DelimitedSource(text, request)


def is_fasttext(opening: str) -> bool:
    return re.search(FASTTEXT_LABEL, opening.lstrip().partition("\n")[0]) is not None
