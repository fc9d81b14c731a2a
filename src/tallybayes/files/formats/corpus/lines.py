"""One document on each line, as rows of `text` and `label`. fastText's labels stand in the lines."""

from collections.abc import Iterator, Sequence

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats.text import TextFile, lines_of
from tallybayes.files.source import Chunk, NumberTypes, Request, Source
from tallybayes.language import tr

FASTTEXT_LABEL = r"(?:^|\s)__label__([^\s,]+),?(?:\s|$)"  # read by both Python and Polars
_PREFIX = "__label__"


class LinesSource(Source):
    is_typed = True

    def __init__(self, text: TextFile, request: Request, is_fasttext: bool) -> None:
        super().__init__(text.file)
        self._text = text
        self._is_fasttext = is_fasttext
        self.columns = list(request.corpus_columns)
        self.text_columns = set(self.columns)

    def describe(self) -> str:
        form = tr("fastText lines") if self._is_fasttext else tr("one document to a line")
        return f"{form}, {self._text.encoding_name}"

    def place(self, row: int) -> str:
        return tr("{file}, line {line}", file=self.file.name, line=row + 1)

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        text_name, label_name = self.columns
        row = 0
        for block, done in self._text.blocks():
            lines = pl.Series(text_name, lines_of(block), pl.String)
            columns = {text_name: lines}
            if self._is_fasttext:
                columns[text_name] = lines.str.replace_all(rf"{_PREFIX}\S+(?: ,\s)?", "").str.strip_chars()
            if label_name in wanted:
                columns[label_name] = self._labels(lines, row)
            frame = pl.DataFrame({name: columns[name] for name in wanted})
            self.check_cell_sizes(frame, row)
            row += len(lines)
            yield Chunk(frame, done, is_final=label_name not in wanted)

    def _labels(self, lines: pl.Series, first_row: int) -> pl.Series:
        if not self._is_fasttext:
            # A blank line is an empty document to predict, but no example of a class.
            label = pl.when(pl.first().str.contains(r"\S")).then(pl.lit(self.file.label, pl.String))
            return lines.to_frame().select(label).to_series()
        several = (lines.str.count_matches(_PREFIX, literal=True) > 1).arg_true()
        if len(several):
            raise TallyBayesError(
                f"{self.place(first_row + several[0])} has several labels, and a model gives each document "
                "one class. Keep one label on each line, or fit a model for each tag."
            )
        return lines.str.extract(rf"{_PREFIX}(\S*[^\s,])")
