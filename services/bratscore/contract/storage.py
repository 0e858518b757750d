"""How much uploads take up, and the requests that delete them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from bratscore.contract.accounts import TeamName
from bratscore.contract.base import Explained, Request, View
from bratscore.contract.challenge_file import Slug
from bratscore.contract.status import Status

LISTED_UPLOADS = 1000

EndedStatus = Literal["scored", "invalid", "failed", "cancelled"]


class StorageUse(View):
    """The uploads and images that are stored for one challenge, or for one team in it."""

    name: str = Field(description="The challenge's slug, or the team's name.")
    uploads: int
    size_bytes: int


class Pruning(Request):
    """Which uploads to delete. Entries are kept whatever it says."""

    dry_run: bool = Field(description="True only lists what would be deleted.")
    phase: Slug | None = None
    team: TeamName | None = None
    statuses: Annotated[tuple[EndedStatus, ...], Field(min_length=1)] = ("invalid", "cancelled")
    older_than_days: Annotated[int, Field(ge=0, le=36_500)] = 0


class Erasure(Explained):
    """Delete all of one team's uploads in a challenge."""

    dry_run: bool = Field(description="True only lists what would be deleted.")
    team: TeamName


class StoredUpload(View):
    submission: str
    phase: str
    team: str
    status: Status
    arrived_at: datetime
    size_bytes: int
    kept_because: str | None = None


class Deletion(View):
    """What is deleted or, in a dry run, would be."""

    dry_run: bool
    count: int
    size_bytes: int
    kept_count: int
    more: bool = Field(description="A pruning selects further uploads, which the counts leave out.")
    uploads: list[StoredUpload] = Field(description=f"The first {LISTED_UPLOADS:,}.")
    kept: list[StoredUpload] = Field(description="Those that were asked for but must stay.")
