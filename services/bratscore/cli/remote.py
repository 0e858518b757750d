"""What the commands that talk to a service share: options, and errors as messages."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bratscore.cli.output import CommandFailed, errors, print_findings, printable
from scoring_core.findings import FindingGroup, Refused, group_findings

if TYPE_CHECKING:
    from bratscore.client import Client

PANEL = "Take part in a challenge"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ChallengeOption = Annotated[
    str, typer.Option(metavar="SLUG", help="Needed only where several are possible.")
]
PhaseOption = Annotated[str, typer.Option(metavar="SLUG", help="Likewise. Or CHALLENGE/PHASE.")]

_ADVICE = {
    "not-signed-in": "Not logged in there. Run `bratscore login URL`, or set BRATSCORE_TOKEN.",
    "bad-token": "The token is unknown, expired or revoked. Log in with a new one.",
}


def phase_name(challenge: str, phase: str) -> str:
    if challenge and phase and "/" in challenge + phase:
        raise typer.BadParameter("give either CHALLENGE/PHASE, or the two slugs apart")
    if "/" in challenge + phase or not challenge:
        return challenge + phase
    return f"{challenge}/{phase}"


def say(line: str) -> None:
    errors.print(printable(line))


def print_json(value: Any) -> None:
    """Plain values, or the client's types."""
    print(json.dumps(value, indent=2, default=lambda answer: answer.model_dump(mode="json")))


@contextmanager
def explained(as_json: bool = False) -> Iterator[None]:
    """With `--json`, a refusal is also printed as an object with the key `error`."""
    import httpx

    from bratscore.client.errors import ApiError, ClientError, OverQuota, WrongCall

    def failure(
        code: str, detail: str, findings: Sequence[FindingGroup] = (), retry_at: str | None = None
    ) -> CommandFailed:
        if as_json:
            error = {"code": code, "detail": detail, "retry_at": retry_at}
            print_json({"error": error | {"findings": [asdict(each) for each in findings]}})
        print_findings(findings)
        return CommandFailed(detail)

    try:
        yield
    except WrongCall as error:
        raise typer.BadParameter(printable(str(error))) from error
    except ApiError as error:
        detail = _ADVICE.get(error.code, str(error))
        raise failure(error.code, detail, error.findings, error.retry_at) from error
    except Refused as refusal:
        findings = group_findings(refusal.findings)
        raise failure("refused", "The input cannot be used.", findings) from refusal
    except OverQuota as error:
        raise failure("over-quota", str(error), retry_at=error.retry_at) from error
    except ClientError as error:
        raise failure("client", str(error)) from error
    except httpx.RequestError as error:
        detail = f"{error.request.url.netloc.decode()} did not answer: {str(error) or 'no reply'}"
        raise failure("unreachable", detail) from error


@contextmanager
def logged_in(as_json: bool, *, patient: bool = False) -> Iterator["Client"]:
    """A command that only looks fails at once; a patient one outlasts an outage."""
    from bratscore.client.quick import QuickClient
    from bratscore.client.retries import PATIENCE_SECONDS

    patience_seconds = PATIENCE_SECONDS if patient else 0
    with explained(as_json), QuickClient(patience_seconds=patience_seconds, say=say) as client:
        yield client
