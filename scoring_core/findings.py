"""What is wrong with an input, in a form that a person can act on."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

EXAMPLES_PER_GROUP = 20


class Severity(StrEnum):
    ERROR = "error"  # refuses the input
    WARNING = "warning"  # scored as sent, but probably not what was meant
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    title: str
    file: str
    found: str
    expected: str
    fix: str


@dataclass(frozen=True)
class Code:
    """One kind of finding. Declared as a module constant; its name never changes."""

    name: str
    severity: Severity
    title: str
    fix: str

    def at(self, file: str, *, found: str, expected: str, fix: str | None = None) -> Finding:
        return Finding(self.name, self.severity, self.title, file, found, expected, fix or self.fix)


@dataclass(frozen=True)
class Occurrence:
    file: str
    found: str
    expected: str


@dataclass(frozen=True)
class FindingGroup:
    """One mistake, however many files have it. `file`, `found` and `expected` are the first's."""

    code: str
    severity: Severity
    title: str
    file: str
    found: str
    expected: str
    fix: str
    count: int
    files: tuple[str, ...]
    examples: tuple[Occurrence, ...]


class Refused(Exception):
    """The input cannot be used. Carries every finding, of which at least one is an error."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(
            f"{each.code}: {each.file}: found {each.found}; expected {each.expected}. {each.fix}"
            for each in group_findings(self.findings)
        )


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


def group_findings(findings: Iterable[Finding]) -> list[FindingGroup]:
    """Merge findings that share a code and a fix. Errors come first."""
    by_mistake: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_mistake.setdefault((finding.code, finding.fix), []).append(finding)
    groups = [
        FindingGroup(
            **vars(same[0]),
            count=len(same),
            files=tuple(dict.fromkeys(each.file for each in same)),
            examples=tuple(
                Occurrence(each.file, each.found, each.expected)
                for each in same[:EXAMPLES_PER_GROUP]
            ),
        )
        for same in by_mistake.values()
    ]
    return sorted(groups, key=lambda group: list(Severity).index(group.severity))
