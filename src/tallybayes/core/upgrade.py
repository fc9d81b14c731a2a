"""Turning the contents of older model files into those of the current format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes import checks
from tallybayes.scorecard.format1 import CountedTables, converted
from tallybayes.tables.spellings import main_spellings
from tallybayes.text.letters import fold
from tallybayes.text.ngrams import Cutter

# What `modelfile._contents` lists, with each family still a `StoredFamily` and each statistic a dict.
Contents = dict[str, Any]


@dataclass
class StoredFamily:
    """A family as a file names it, before it is built."""

    name: str
    options: dict[str, Any]


def _from_format_1(contents: Contents) -> None:
    """Format 2 holds more, and has other defaults."""
    contents["decimal_commas"], contents["date_order"], contents["tuning"] = False, None, None
    contents["absent_keys"] = "refused"
    contents["numbers"], contents["waiting"] = StoredFamily("gaussian", {}), {}
    if contents["estimator"] == "NaiveBayes":
        contents["parameters"]["numbers"] = "gaussian"
    for (family, _), stats in zip(contents["groups"], contents["stats"], strict=True):
        if family.name == "categorical" and stats:
            _keep_spellings_apart(family.options, stats)
        reading = family.options.get("reading", family)
        if reading.name == "text":
            _read_text_as_format_1(reading.options)
        if family.name == "tuned":
            family.name, family.options = CountedTables.name, converted(family.options)
        elif family.name == "tuned text":
            no_counts = np.zeros((0, len(family.options["labels"])))
            family.options |= {"watched_keys": np.zeros(0, np.int64), "watched_counts": no_counts}


def _keep_spellings_apart(options: dict[str, Any], levels: dict[str, Any]) -> None:
    """Only if some would merge, so that other models can join the spellings that they learn later."""
    checks.counts(levels["counts"], len(levels["values"]) + 1, None)
    mains = main_spellings(levels["columns"], levels["values"], levels["counts"][1:].sum(axis=1))
    if mains.tolist() != list(range(len(mains))):
        options["spellings"] = "keep"


def _read_text_as_format_1(options: dict[str, Any]) -> None:
    """It smoothed all classes alike, passed over stop words of several tokens, and left a dot on İ."""
    options["balance"] = False
    if options["tokenizer"] is None:
        cutter, options["keeps_dot"] = Cutter(keeps_dot=True), True
        options["stop_words"] = [
            word
            for word in options["stop_words"]
            if cutter.cut_strings([word]).keys.tolist() == cutter.join([[fold(word, True)]]).keys.tolist()
        ]


# Step `n` changes contents of format `n + 1`, in place, into the next. Only the outcome is checked, so a
# step that hands arrays to a kernel must check them itself.
STEPS: list[Callable[[Contents], None]] = [_from_format_1]
