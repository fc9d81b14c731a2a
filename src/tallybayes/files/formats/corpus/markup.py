"""The words that a reader of some HTML would see."""

from html.parser import HTMLParser

_UNSEEN = ("script", "style")
# Tags that may stand inside a word. Spam puts them there to hide it.
_INLINE = {"a", "b", "big", "em", "font", "i", "s", "small", "span", "strong", "sub", "sup", "u", "wbr"}


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_seen = True

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_seen = tag not in _UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self._is_seen = True
        if tag not in _INLINE:
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if self._is_seen:
            self.parts.append(data)


def text_of_html(html: str) -> str:
    parser = _TextParser()
    # As a browser does, take <![if ...]> for a comment. Python's parser fails on some of them.
    parser.feed(html.replace("<![", "<!"))
    parser.close()
    return " ".join("".join(parser.parts).split())
