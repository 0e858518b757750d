"""What can be told about a column from its name alone."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from scoring_core.records import Cell, Column

Direction = Literal["higher", "lower"]


@dataclass(frozen=True)
class KnownMetric:
    better: Direction | None  # None for a count or a spread
    ranked: bool = False  # without being asked for
    worst: Cell = None


_SPELLINGS = {"dsc": "dice", "hausdorff95": "hd95", "hausdorff": "hd"}
_KNOWN = {
    "dice": KnownMetric("higher", ranked=True, worst=0),
    "nsd": KnownMetric("higher", ranked=True, worst=0),
    "hd95": KnownMetric("lower", ranked=True, worst=374),
    "hd": KnownMetric("lower", ranked=True, worst=374),
    "ssim": KnownMetric("higher", ranked=True, worst=0),
    "psnr": KnownMetric("higher", ranked=True, worst=0),
    "mse": KnownMetric("lower", ranked=True),
    "sensitivity": KnownMetric("higher", worst=0),
    "specificity": KnownMetric("higher", worst=0),
    "precision": KnownMetric("higher", worst=0),
    "ppv": KnownMetric("higher", worst=0),
}
_COUNTS = {"tp", "fp", "fn", "tn", "num", "number", "count", "counts"}
_SPREADS = {"std", "stddev", "stdev", "sd", "sem", "var", "variance", "iqr"}
# "Dice loss" is no Dice.
_TURNING_WORDS = {"loss", "error", "diff", "difference", "rank", "minus", "neg", "negative", "inv"}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """A name without its letter case and punctuation."""
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


@lru_cache(maxsize=4096)
def terms(name: str) -> tuple[str, ...]:
    """As `words`, with each metric in one spelling."""
    return tuple(_SPELLINGS.get(word, word) for word in words(name))


def known_metric(name: str) -> KnownMetric | None:
    found = set(terms(name))
    if found & (_COUNTS | _SPREADS):
        return KnownMetric(None)
    matches = {_KNOWN[term] for term in found & _KNOWN.keys()}
    return matches.pop() if len(matches) == 1 and not found & _TURNING_WORDS else None


def impossible_value(column: Column) -> Cell:
    """The infinity that would win a column in which it cannot occur. Only PSNR has no bound."""
    known = known_metric(column.metric)
    if not known or not known.better or "psnr" in terms(column.metric):
        return None
    return math.inf if known.better == "higher" else -math.inf


def usual_worst(column: Column) -> Cell:
    """The value that stands in for a missing one: the scheme's, or else the customary one."""
    if column.worst is not None:
        return column.worst
    known = known_metric(column.metric)
    return known.worst if known and known.better == column.better else None
