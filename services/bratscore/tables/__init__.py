"""The database's tables. Importing one imports all, because they refer to each other by name."""

from bratscore.platform.database.columns import Base
from bratscore.tables import (
    accounts,
    audit,
    board_changes,
    challenges,
    containers,
    contents,
    evaluations,
    jobs,
    joining,
    leaderboard,
    papers,
    rankings,
    site,
    submissions,
    totals,
)

__all__ = [
    "accounts",
    "audit",
    "board_changes",
    "challenges",
    "containers",
    "contents",
    "evaluations",
    "jobs",
    "joining",
    "leaderboard",
    "metadata",
    "papers",
    "rankings",
    "site",
    "submissions",
    "totals",
]

metadata = Base.metadata
