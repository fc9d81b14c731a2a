"""A message as text: its subject, its sender, its body and the names of its attachments."""

import codecs
import email
import email.errors
import email.header
import mailbox
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from email.message import Message

import webencodings

from tallybayes.files.formats.corpus.markup import text_of_html
from tallybayes.files.formats.encoding import encoding_of
from tallybayes.files.inputs import Input, spooled

_HEADER_LINE = re.compile(rb"[!-9;-~]+:")


class Mail:
    """`text` is as much as could be read; `is_damaged` tells that something was amiss."""

    def __init__(self, data: bytes) -> None:
        self.is_damaged = False
        try:
            # The newer policies take ten times as long, and raise on malformed headers.
            message = email.message_from_bytes(data)
            self.is_damaged = not message.keys()
            self.text = "\n".join(self._paragraphs(message)).replace("\r\n", "\n")
        except RecursionError, ValueError:  # parts nested without end, or a name in no known encoding
            self.is_damaged, self.text = True, ""

    def _paragraphs(self, part: Message) -> list[str]:
        self.is_damaged |= bool(part.defects)
        headers = [
            self._header(value) for value in (part["subject"], part["from"], part.get_filename()) if value
        ]
        if part.is_multipart():
            bodies = [self._paragraphs(inner) for inner in part.get_payload() if isinstance(inner, Message)]
            if part.get_content_subtype() == "alternative":
                # They say the same, but the plain one may be a stub that points to the other.
                bodies = [max(bodies, key=lambda body: sum(map(len, body)), default=[])]
            return headers + [paragraph for body in bodies for paragraph in body]
        # A multipart whose boundary is lost holds its parts as one text.
        if (
            part.get_content_maintype() not in ("text", "multipart")
            or part.get_content_disposition() == "attachment"
        ):
            return headers
        payload = part.get_payload(decode=True)
        self.is_damaged |= bool(part.defects)
        body = self._decoded(payload if isinstance(payload, bytes) else b"", part.get_content_charset())
        return [*headers, text_of_html(body) if part.get_content_subtype() == "html" else body.strip()]

    def _header(self, value: str | email.header.Header) -> str:
        try:
            words = email.header.decode_header(value)
        except email.errors.HeaderParseError:
            self.is_damaged, words = True, [(str(value), None)]
        text = "".join(
            word if isinstance(word, str) else self._decoded(word, charset) for word, charset in words
        )
        return " ".join(text.split())

    def _decoded(self, data: bytes, charset: str | None) -> str:
        """By the label as mail programs read it, for whom gb2312 is GBK. US-ASCII is what none means."""
        encoding = webencodings.lookup(charset) if charset and charset != "us-ascii" else None
        if encoding is None and (name := encoding_of([data])):
            encoding = webencodings.Encoding(name, codecs.lookup(name))
        text = webencodings.decode(data, encoding)[0] if encoding else ""
        self.is_damaged |= encoding is None or "\ufffd" in text
        return text


def messages_in(file: Input) -> Iterator[bytes]:
    """Those of an mbox file."""
    with ExitStack() as cleanup:
        if file.compressed:
            file = spooled(file.name, cleanup.enter_context(file.open()), cleanup)
        box, message = cleanup.enter_context(closing(mailbox.mbox(file.path, create=False))), b""
        for key in box.iterkeys():
            part = box.get_bytes(key, from_=True)
            # Not every program escapes a line of the body that begins with "From ".
            if message and _HEADER_LINE.match(part.partition(b"\n")[2]):
                yield message
                message = b""
            message += re.sub(rb"\n>(>*From )", rb"\n\1", part)
        if message:
            yield message
