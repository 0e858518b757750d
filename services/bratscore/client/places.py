"""Works out which phase is meant."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bratscore.client.answers import types
from bratscore.client.connection import route
from bratscore.client.errors import WrongCall


@dataclass(frozen=True)
class Place:
    """One phase of one challenge. As text it reads `challenge/phase`."""

    challenge: "types.Challenge"
    phase: "types.Phase"

    def __str__(self) -> str:
        return f"{self.challenge.slug}/{self.phase.slug}"

    @property
    def path(self) -> str:
        """The phase's path in the API."""
        return route("challenges", self.challenge.slug, "phases", self.phase.slug)

    def is_named(self, name: str) -> bool:
        """Whether `name` is one of the two slugs, or `challenge/phase` with optional sides."""
        first, slash, second = (part.strip() for part in name.lower().partition("/"))
        if not slash:
            return first in ("", self.challenge.slug, self.phase.slug)
        return first in ("", self.challenge.slug) and second in ("", self.phase.slug)

    def is_open_to_us(self) -> bool:
        """Whether the phase is open, and our team, if we have one, is approved for it."""
        return self.phase.state == "open" and self.challenge.your_enrolment in (None, "approved")

    def takes_predictions(self) -> bool:
        return self.is_open_to_us() and not self.phase.takes_images

    def takes_images(self) -> bool:
        return self.is_open_to_us() and self.phase.takes_images

    def gives_inputs(self) -> bool:
        return self.is_open_to_us() and self.phase.has_inputs

    def shows_board(self) -> bool:
        """Whether the phase has begun and its results are not sealed."""
        unsealed = self.phase.kind == "validation" or self.phase.published
        return unsealed and self.phase.state != "upcoming"


def all_places(challenges: Iterable["types.Challenge"]) -> list[Place]:
    """Every phase of these challenges."""
    return [Place(challenge, phase) for challenge in challenges for phase in challenge.phases]


def choose_place(places: Sequence[Place], name: str, is_possible: Callable[[Place], bool]) -> Place:
    """The one phase that has this name and `is_possible`. Raises `WrongCall` if that is unclear.

    If no phase of that name is possible, an open one or any other is taken instead, so that the
    service can explain why it refuses.
    """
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
