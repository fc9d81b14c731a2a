"""Results go to standard output; summaries, notices and progress to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from tallybayes.explain.render import Sheet, renderables
from tallybayes.explain.wording import printable
from tallybayes.language import tr
from tallybayes.streams import file_size, switch_to_utf8

_UNBOUNDED_WIDTH = 1000


def notice(*lines: str) -> None:
    for line in lines:
        print(printable(line.replace("warning: ", tr("warning: "), 1)), file=_standard_error())


def _standard_error() -> TextIO:
    if file_size(sys.stderr) is not None:  # perhaps the file that takes standard output
        switch_to_utf8(sys.stderr)
    return sys.stderr


def show(sheets: Sequence[Sheet], summary: bool = False) -> None:
    from rich.console import Console, Group

    class RaisingConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # where Rich would end the process

    if not summary:
        switch_to_utf8(sys.stdout)
    stream = _standard_error() if summary else sys.stdout
    # Rich must do the writing: the classic Windows console takes calls in place of escape codes.
    console = RaisingConsole(file=stream, width=None if stream.isatty() else _UNBOUNDED_WIDTH)
    console.print(Group(*renderables(sheets)))


def show_json(data: Any) -> None:
    text = json.dumps(data, ensure_ascii=False, indent=2, default=str, allow_nan=False)
    # JSON leaves these control characters as they are, and a terminal would obey them.
    text = re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text)
    sys.stdout.buffer.write(text.encode() + b"\n")


@contextmanager
def _bar(action: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(action, total=1)
        yield lambda done: progress.update(task, completed=done)


def with_progress[Item](batches: Iterable[Item], done: Callable[[], float], action: str) -> Iterator[Item]:
    """The batches, with a bar on a terminal if there is more than one."""
    batches = iter(batches)
    for batch in batches:
        yield batch
        if done() < 1 and sys.stderr.isatty() and action:
            with _bar(action) as advance:
                advance(done())
                for later in batches:
                    yield later
                    advance(done())
