"""The names of columns: matching them between files, and making them up."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from tallybayes.language import tr
from tallybayes.naming import positional_name

# A cell that holds one of these is taken for a name, whatever stands below it.
USUAL_NAMES = frozenset(
    {"text", "message", "review", "sentence", "content", "label", "class", "target", "id"}
    | {"文本", "内容", "标签"}
)
_INDEX_NAME = "Unnamed: 0"  # what pandas calls the index column that it saved without a name
_SPACING = re.compile(r"[\s_]+")


def folded(name: str) -> str:
    """A name without its case, spaces and underscores, for matching one file's header to another's."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


def match_names(found: Sequence[str], known: Collection[str]) -> list[str]:
    """`found`, respelled as in `known` wherever only one name on each side can be meant."""
    exact = set(found) & set(known)
    if len(exact) in (len(found), len(known)):
        return list(found)
    candidates: dict[str, list[str]] = {}
    for name in (unmatched := set(known) - exact):
        candidates.setdefault(folded(name), []).append(name)
    if "0" in found and "0" not in exact:  # pandas numbers the columns that have no name
        numbered = ((str(at), positional_name(at)) for at in range(len(found)))
        candidates |= {number: [name] for number, name in numbered if name in unmatched}
    keys = {name: folded(name) for name in found if name not in exact}
    uses = Counter(keys.values())
    matches = {name: candidates.get(key, []) for name, key in keys.items() if uses[key] == 1}
    return [matches[name][0] if len(matches.get(name, ())) == 1 else name for name in found]


def names_from(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """A distinct name for each cell of a header, and a remark on each repeat."""
    names = [cell or (positional_name(index) if index else _INDEX_NAME) for index, cell in enumerate(header)]
    taken, copies, remarks = set(names), Counter[str](), []
    for index, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while (unique := f"{name}_{copies[name]}") in taken:
                copies[name] += 1
            taken.add(unique)
            names[index] = unique
            remarks.append(tr("a second column {name!r} is called {unique!r}", name=name, unique=unique))
    return names, remarks
