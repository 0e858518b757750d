"""Every choice that a final ranking makes, checked."""

from typing import Any

from pydantic import Field, field_validator

from scoring_core.inputs.documents import Document, tidy_key
from scoring_core.ranking.choices import (
    Adjustment,
    Consensus,
    Counting,
    Defaults,
    Method,
    MissingValues,
    Ties,
)

__all__ = [
    "Adjustment",
    "Consensus",
    "Counting",
    "Method",
    "MissingValues",
    "RankingOptions",
    "Ties",
]


class RankingOptions(Document):
    method: Method = Defaults.method
    ties: Ties = Defaults.ties
    missing_values: MissingValues = Defaults.missing_values
    consensus: Consensus = Defaults.consensus
    adjust: Adjustment = Defaults.adjust
    count: Counting = Defaults.count
    alpha: float = Field(Defaults.alpha, gt=0, lt=0.5)
    permutations: int = Field(Defaults.permutations, ge=1, le=1_000_000)
    bootstraps: int = Field(Defaults.bootstraps, ge=1, le=10_000)
    seed: int = Field(Defaults.seed, ge=0, lt=2**63)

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
