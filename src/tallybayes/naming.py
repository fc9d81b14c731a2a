"""What the name of a column or a file says about it, and the names of columns that have none."""

import re
from collections.abc import Sequence

import numpy as np

from tallybayes.arrays import Flags

_KEY_NAME = re.compile(
    r"(?i:|#|id|uuid|guid|sku|zip|zipcode|postcode|index|no\.|row[ _.]?(id|no|num|number|names?)"
    r"|unnamed: ?0(\.\d+)?|__index_level_\d+__)"
    r"|.*([a-z]I[Dd]|(?i:[^a-z](id|uuid|guid|code|sku))|编码|代码|邮编|编号|編號|序号|序號|行号|学号|工号|单号|卡号|账号|证号|手机号)"
    r"|(?i:id[ _.].+|(user|customer|client|passenger|patient|student|employee|member|order|record|item)id)"
)
POSITIONAL_NAME = re.compile(r"column_\d+")
_MADE_UP_NAME = re.compile(rf"{POSITIONAL_NAME.pattern}|Unnamed: \d+")
MODEL_SIGNATURE = b"\x89TALLY"  # a model file may have any name, but begins with this
_TABLE_ENDINGS = (
    *(".csv", ".tsv", ".tab", ".arff", ".json", ".jsonl", ".ndjson", ".parquet"),
    *(".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"),
)


def is_named_as_table(file_name: str) -> bool:
    return file_name.lower().removesuffix(".gz").endswith(_TABLE_ENDINGS)


def positional_name(position: int) -> str:
    """What a file with no header calls a column."""
    return f"column_{position + 1}"


def is_key_name(name: object) -> bool:
    """A hint that whole numbers are codes, and that a few unique values are identifiers."""
    return isinstance(name, str) and bool(_KEY_NAME.fullmatch(name.strip()))


def are_nameless(names: Sequence[object]) -> Flags:
    """The columns that a header gave no name, where it named the first."""
    if isinstance(names, range) or _MADE_UP_NAME.fullmatch(str(names[0])):
        return np.zeros(len(names), bool)
    return np.fromiter(map(_MADE_UP_NAME.fullmatch, map(str, names)), bool, len(names))
