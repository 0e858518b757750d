"""Every choice that a final ranking makes, with its default."""

from enum import StrEnum
from typing import Any

from pydantic import Field, field_validator

from scoring_core.inputs.documents import Document, tidy_key


class Method(StrEnum):
    RANK_THEN_MEAN = "rank-then-mean"
    RANK_THEN_MEDIAN = "rank-then-median"
    MEAN_THEN_RANK = "mean-then-rank"
    MEDIAN_THEN_RANK = "median-then-rank"
    SIGNIFICANCE = "significance"
    FETS = "fets"


class Ties(StrEnum):
    MIN = "min"  # 1, 2, 2, 4
    AVERAGE = "average"  # 1, 2.5, 2.5, 4


class MissingValues(StrEnum):
    """How a missing value ranks. Methods that need a number fill in the worst, except `drop`."""

    LAST = "last"  # the number of teams with a value, plus 1
    NEXT = "next"  # the highest rank given, plus 1, as in challengeR
    WORST = "worst"  # as the metric's worst value
    DROP = "drop"  # left out of the team's mean or median of values


class Adjustment(StrEnum):
    HOLM = "holm"
    NONE = "none"


class Counting(StrEnum):
    """Which shuffles count towards p, by their difference against the observed one."""

    AT_LEAST = "at-least"
    GREATER = "greater"


class Consensus(StrEnum):
    """What is ranked apart before the places are averaged."""

    NONE = "none"
    COLUMNS = "columns"
    TASKS = "tasks"


class RankingOptions(Document):
    method: Method = Method.RANK_THEN_MEAN
    ties: Ties = Ties.MIN
    missing_values: MissingValues = MissingValues.LAST
    consensus: Consensus = Consensus.NONE
    adjust: Adjustment = Adjustment.HOLM
    count: Counting = Counting.AT_LEAST
    alpha: float = Field(0.05, gt=0, lt=0.5)
    permutations: int = Field(100_000, ge=1, le=1_000_000)
    bootstraps: int = Field(1000, ge=1, le=10_000)
    seed: int = Field(0, ge=0, lt=2**63)

    @field_validator(
        "method", "ties", "missing_values", "consensus", "adjust", "count", mode="before"
    )
    @classmethod
    def _any_spelling(cls, raw: Any) -> Any:
        return tidy_key(raw).replace("_", "-") if isinstance(raw, str) else raw

    def as_arguments(self) -> list[str]:
        """These choices as options of `bratscore rank`."""
        choices = self.model_dump(mode="json")
        return [f"--{name.replace('_', '-')}={value}" for name, value in choices.items()]
