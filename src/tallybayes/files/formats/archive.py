"""The one table in a zip archive."""

import lzma
import zipfile
import zlib
from contextlib import ExitStack

from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import Input, spooled
from tallybayes.files.source import first_line
from tallybayes.naming import is_named_as_table

_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}  # by which Office and OpenDocument files are known


def unzipped(file: Input, cleanup: ExitStack) -> Input:
    """The table that the file holds, or the file itself if it is a workbook."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            if _DOCUMENT_PARTS.intersection(archive.namelist()):
                return file
            name = _only_table(file, archive.namelist())
            with archive.open(name) as member:
                return spooled(f"{file.name}/{name}", member, cleanup)
    # A password or an unknown compression is a RuntimeError.
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as error:
        reason = "it has a password" if "password" in str(error) else first_line(error)
        raise TallyBayesError(
            f"{file.name} cannot be read as a workbook or a zip archive ({reason})."
        ) from None


def _only_table(file: Input, names: list[str]) -> str:
    """Folders, the files that macOS hides and a README beside the table do not count."""
    visible = [name for name in names if not name.endswith("/") and not name.split("/")[-1].startswith(".")]
    tables = [name for name in visible if is_named_as_table(name)] or visible
    if len(tables) != 1:
        shown = ", ".join(tables[:5]) + ", ..." * (len(tables) > 5)
        held = f"{len(tables):,} files ({shown})" if tables else "no file"
        raise TallyBayesError(f"{file.name} holds {held}, not one table. Unpack it, and name what to read.")
    return tables[0]
