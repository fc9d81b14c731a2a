"""The reports and write-ups that commands write beside what they print."""

from pathlib import Path

from tallybayes.cli.console import notice
from tallybayes.errors import TallyBayesError
from tallybayes.language import tr

_ENDINGS = {"--report": (".html", ".htm"), "-o": (".md", ".markdown")}


def check_document_path(path: str, option: str = "--report") -> None:
    # `--report *.csv`, or the name left out before two data files, would write over data.
    if Path(path).suffix.lower() not in _ENDINGS[option]:
        raise TallyBayesError(f"The name after {option} must end in {_ENDINGS[option][0]}, unlike {path!r}.")


def announce(path: str) -> None:
    notice(tr("Wrote {path}", path=path))
