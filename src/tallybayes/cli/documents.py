"""The reports and write-ups that commands write beside what they print."""

from collections.abc import Sequence
from pathlib import Path

from tallybayes.cli.console import notice
from tallybayes.errors import TallyBayesError
from tallybayes.language import tr

_ENDINGS = {"--report": (".html", ".htm"), "-o": (".md", ".markdown")}


def check_document_path(path: str, inputs: Sequence[str], option: str = "--report") -> None:
    """Raise, before any work is done, if the option's file could not be written."""
    from tallybayes.files import check_not_input  # which loads Polars

    check_not_input(path, inputs, option)
    # `--report *.csv`, or the name left out before two data files, would write over data.
    if option in _ENDINGS and Path(path).suffix.lower() not in _ENDINGS[option]:
        raise TallyBayesError(f"The name after {option} must end in {_ENDINGS[option][0]}, unlike {path!r}.")
    if not (folder := Path(path).parent).is_dir():
        raise TallyBayesError(f"Cannot write {path}: there is no folder {folder}. Create it first.")


def announce(path: str) -> None:
    notice(tr("Wrote {path}", path=path))
