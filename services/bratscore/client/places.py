"""Works out which phase is meant."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bratscore.client.connection import route
from bratscore.client.errors import WrongCall
from bratscore.client.types import Challenge, Phase


@dataclass(frozen=True)
class Place:
    challenge: Challenge
    phase: Phase

    def __str__(self) -> str:
        return f"{self.challenge.slug}/{self.phase.slug}"

    @property
    def path(self) -> str:
        return route("challenges", self.challenge.slug, "phases", self.phase.slug)

    def is_named(self, name: str) -> bool:
        """By `challenge/phase`, of which either side may be empty, or by one of the two slugs."""
        first, slash, second = (part.strip() for part in name.lower().partition("/"))
        if not slash:
            return first in ("", self.challenge.slug, self.phase.slug)
        return first in ("", self.challenge.slug) and second in ("", self.phase.slug)

    def is_open_to_us(self) -> bool:
        return self.phase.state == "open" and self.challenge.your_enrolment in (None, "approved")

    def takes_predictions(self) -> bool:
        return self.is_open_to_us() and not self.phase.takes_images

    def takes_images(self) -> bool:
        return self.is_open_to_us() and self.phase.takes_images

    def gives_inputs(self) -> bool:
        return self.is_open_to_us() and self.phase.has_inputs

    def shows_board(self) -> bool:
        unsealed = self.phase.kind == "validation" or self.phase.published
        return unsealed and self.phase.state != "upcoming"


def all_places(challenges: Iterable[Challenge]) -> list[Place]:
    return [Place(challenge, phase) for challenge in challenges for phase in challenge.phases]


def choose_place(places: Sequence[Place], name: str, is_possible: Callable[[Place], bool]) -> Place:
    """Where none is possible, the nearest is taken, so that the service says why it is not."""
    named = [place for place in places if place.is_named(name)]
    open_now = [place for place in named if place.phase.state == "open"]
    candidates = [place for place in named if is_possible(place)] or open_now or named
    if len(candidates) == 1:
        return candidates[0]
    if not places:
        raise WrongCall("The service shows you no challenge. Are you logged in?")
    listed = ", ".join(f"{place} ({place.phase.state})" for place in candidates or places)
    start = "Name the phase" if candidates else f"There is no {name.strip('/')}"
    raise WrongCall(f"{start}. Choose from: {listed}.")
