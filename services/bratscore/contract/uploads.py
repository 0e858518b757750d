"""What a team sends beside a submission's file or image."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from bratscore.contract.base import Request
from scoring_core.findings import PREDICTION_DOUBTS
from scoring_core.records import Convention

MAX_NAME_CHARS, MAX_NOTE_CHARS = 100, 1000
LABEL_CONVENTIONS = {
    "": "As the rules say",
    Convention.NNUNET: "nnunet: 1 oedema, 2 rest of the core, 3 enhancing",
    Convention.CURRENT: "current: 1 rest of the core, 2 oedema, 3 enhancing, 4 cavity",
    Convention.BRATS_2017: "2017: 1 rest of the core, 2 oedema, 4 enhancing",
    Convention.BRATS_2013: "2013: 1 necrosis, 2 oedema, 3 non-enhancing, 4 enhancing",
    Convention.PEDIATRIC: "pediatric: 1 enhancing, 2 non-enhancing, 3 cyst, 4 oedema",
}

# Control characters, and those that turn the direction of the text around them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain_lines(text: str) -> str:
    """The text with Unix line ends. Raises ValueError at any other control character."""
    text = re.sub(r"\r\n?", "\n", text)
    if _CONTROL.search(text):
        raise ValueError("text without control characters")
    return text


def one_line(text: str) -> str:
    """As `plain_lines`, with each run of white space made one space."""
    return " ".join(plain_lines(text).split())


def _convention(value: object) -> object:
    """A form sends an empty text for a choice that was not made."""
    return (value.strip().lower() or None) if isinstance(value, str | bytes) else value


def _prediction_doubts(text: str) -> str:
    codes = set(text.lower().replace(",", " ").split())
    if not codes <= PREDICTION_DOUBTS:
        raise ValueError("codes among " + ", ".join(sorted(PREDICTION_DOUBTS)))
    return ",".join(sorted(codes))


class UploadFields(Request):
    """The fields of the multipart form, apart from `file`. Each may be left out."""

    name: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=MAX_NAME_CHARS),
        AfterValidator(one_line),
    ] = Field(default="", description="What your team calls it. No other team sees it.")
    note: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=MAX_NOTE_CHARS),
        AfterValidator(plain_lines),
    ] = Field(default="", description="Such as how it was made. No other team sees it.")
    labels: Annotated[Convention | None, BeforeValidator(_convention)] = Field(
        default=None, description="How the files number their labels, if not as the scheme does."
    )
    meant: Annotated[str, StringConstraints(max_length=200), AfterValidator(_prediction_doubts)] = (
        Field(default="", description="The codes of suspected mix-ups that are no mistake.")
    )

    def as_form(self) -> dict[str, str]:
        """The fields that differ from their defaults, as text."""
        given = self.model_dump(mode="json", exclude_defaults=True)
        return {name: str(value) for name, value in given.items()}
