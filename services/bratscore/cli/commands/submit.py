"""`bratscore submit`, and the commands that follow a submission."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bratscore.cli import options
from bratscore.cli.answers import print_line, print_submission, print_submissions, state_of
from bratscore.cli.options import check_output, write_whole
from bratscore.cli.output import print_findings
from bratscore.cli.progress import progress_bar
from bratscore.cli.remote import (
    PANEL,
    AsJson,
    ChallengeOption,
    PhaseOption,
    logged_in,
    phase_name,
    print_json,
    say,
)
from scoring_core.findings import Finding, group_findings

if TYPE_CHECKING:
    from bratscore.client import Client
    from bratscore.client.places import Place
    from bratscore.client.types import Submission

app = typer.Typer()

Wait = Annotated[bool, typer.Option("--wait", help="Wait for the result. Exit 0 if it is scored.")]
SubmissionId = Annotated[str, typer.Argument(metavar="ID", help="From `bratscore status`.")]

_KIB = 1024
_ABOUT_UNPACKED = ("file-ignored", "member-skipped")


@app.command(rich_help_panel=PANEL)
def submit(
    # As a `Path`, Typer would convert it with pydantic, which a ready zip does not need.
    predictions: Annotated[
        str | None, typer.Argument(help="A folder, an archive or a CSV.")
    ] = None,
    image: Annotated[
        str | None, typer.Option(help="A container image: a name, an archive or NAME@sha256:...")
    ] = None,
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    name: Annotated[str, typer.Option(help="What your team calls this submission.")] = "",
    note: Annotated[str, typer.Option(help="Such as how it was made.")] = "",
    pred_labels: options.PredLabels = None,
    meant: options.Meant = None,
    wait: Wait = False,
    check: Annotated[bool, typer.Option(help="Check the files here, before the upload.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and send nothing.")] = False,
    key: Annotated[
        str | None, typer.Option(help="Calls with the same key make one submission.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check your predictions, pack them and upload them."""
    from bratscore.client.api import upload_form
    from bratscore.client.places import Place

    if (predictions is None) == (not image):
        raise typer.BadParameter("give either your predictions or --image")
    if predictions is not None and not os.access(predictions, os.R_OK):
        problem = "is not readable" if os.path.exists(predictions) else "does not exist"
        raise typer.BadParameter(f"{predictions!r} {problem}", param_hint="PREDICTIONS")
    if dry_run and image:
        raise typer.BadParameter("try an image with `bratscore check --image`")
    where = phase_name(challenge, phase)
    with logged_in(as_json, patient=True) as client:
        form = upload_form(name=name, note=note, labels=pred_labels, meant=",".join(meant or ()))
        place = client.place(where, Place.takes_images if image else Place.takes_predictions)
        if predictions and dry_run:
            return _print_checked(place, _check(client, place, Path(predictions), form), as_json)
        say(f"Submitting to {place}.")
        if not key:  # with one, this may be a repetition, which needs no quota
            _require_quota(client, place)
        entry = Path(predictions) if predictions else str(image)
        key = key or uuid.uuid4().hex
        submission = _send(client, place, entry, form, key, check=check, wait=wait)
        return _report(client, submission, wait, as_json)


def _require_quota(client: "Client", place: "Place") -> None:
    """Spares the upload of what would be refused."""
    from bratscore.client.errors import OverQuota

    if place.is_open_to_us() and (quota := client.quota(place)).refusal:
        raise OverQuota(quota.refusal, quota.retry_at)


def _check(
    client: "Client", place: "Place", predictions: Path, form: dict[str, Any]
) -> tuple[Finding, ...]:
    labels, meant = form.get("labels"), form.get("meant", "")
    with progress_bar("Checking") as progress:
        return client.check(predictions, place, labels=labels, meant=meant, progress=progress)


def _print_checked(place: "Place", findings: tuple[Finding, ...], as_json: bool) -> None:
    groups = group_findings(findings)
    if as_json:
        print_json({"valid": True, "findings": [asdict(group) for group in groups]})
    else:
        print_findings(groups)
        print_line(f"Valid for {place}. Nothing was sent.")


def _send(
    client: "Client",
    place: "Place",
    entry: Path | str,
    form: dict[str, Any],
    key: str,
    *,
    check: bool,
    wait: bool,
) -> "Submission":
    def on_checked(findings: tuple[Finding, ...]) -> None:
        # The result brings the other findings, but cannot know of files that were not packed.
        shown = [each for each in findings if not wait or each.code in _ABOUT_UNPACKED]
        print_findings(group_findings(shown))

    advice = f"It may have arrived. Repeat the command with --key {key}, and it counts only once."
    with _if_cut_short(advice), progress_bar("Uploading (KiB)") as bar:

        def progress(done_bytes: int, total_bytes: int) -> None:
            bar(done_bytes // _KIB, total_bytes // _KIB)

        if isinstance(entry, Path):
            return client.submit(
                entry,
                place,
                check=check,
                key=key,
                progress=progress,
                on_checked=on_checked,
                **form,
            )
        return client.submit_image(entry, place, key=key, progress=progress, **form)


@contextmanager
def _if_cut_short(advice: str) -> Iterator[None]:
    import httpx

    from bratscore.client import ApiError

    try:
        yield
    except (KeyboardInterrupt, httpx.HTTPError, ApiError) as error:
        if not isinstance(error, ApiError) or error.status >= 500:
            say(advice)
        raise


def _report(client: "Client", submission: "Submission", wait: bool, as_json: bool) -> None:
    follow = f"`bratscore status {submission.id} --wait`"
    if wait and not submission.ended:
        say(f"The service has it as {submission.id}.")
        with _if_cut_short(f"The submission is safe. Follow it with {follow}."):
            submission = _wait(client, submission)
    print_submission(client, submission, as_json)
    if not submission.ended:
        say(f"Follow it with {follow}.")
    if wait and submission.status != "scored":
        raise typer.Exit(1)


def _wait(client: "Client", submission: "Submission") -> "Submission":
    said = ""
    with progress_bar("Cases") as progress:

        def watch(current: "Submission") -> None:
            nonlocal said
            if not current.ended and said != state_of(current):
                say(said := state_of(current))
            if current.progress.cases_total:
                progress(current.progress.cases_done, current.progress.cases_total)

        return client.wait(submission, watch=watch)


def _latest(client: "Client", name: str, status: str | None = None) -> str:
    from bratscore.client import ClientError

    if not (found := client.submissions(name, status=status)):
        raise ClientError(f"You have no {status or 'such'} submission.")
    return found[0].id


@app.command(rich_help_panel=PANEL)
def status(
    submission: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="With --wait, by default the latest.")
    ] = None,
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    wait: Wait = False,
    out: Annotated[Path | None, typer.Option(help="Save one phase's list as CSV.")] = None,
    as_json: AsJson = False,
) -> None:
    """List your submissions, or show one."""
    name = phase_name(challenge, phase)
    if out and (submission or wait):
        raise typer.BadParameter("--out saves the list; `results --out` saves one result")
    if out:
        check_output(out, [])
    with logged_in(as_json, patient=wait) as client:
        if out:
            write_whole(out, client.submissions_csv(name))
        if submission is None and not wait:
            return print_submissions(client.submissions(name), as_json)
        chosen = _latest(client, name) if submission is None else submission
        return _report(client, client.submission(chosen), wait, as_json)


@app.command(rich_help_panel=PANEL)
def results(
    submission: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="By default the latest scored or, in a test phase, your entry."
        ),
    ] = None,
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    out: Annotated[Path | None, typer.Option(help="Save the table of cases as CSV.")] = None,
    variant: Annotated[str, typer.Option(help="With --out: such as blank-t1c.")] = "full",
    as_json: AsJson = False,
) -> None:
    """Show a submission's scores. Exit 1 if it has none to show."""
    name = phase_name(challenge, phase)
    if out:
        check_output(out, [])
    with logged_in(as_json) as client:
        chosen = _latest(client, name, "scored") if submission is None else submission
        found = client.submission(chosen)
        if submission is None and found.sealed and found.entry_id:
            found = client.submission(found.entry_id)
        if out and found.summary is not None:
            write_whole(out, client.cases_csv(found.id, variant=variant))
        print_submission(client, found, as_json)
        if found.summary is None:
            raise typer.Exit(1)


@app.command(rich_help_panel=PANEL)
def cancel(submission: SubmissionId, as_json: AsJson = False) -> None:
    """Withdraw a submission that has not ended. It costs no quota."""
    with logged_in(as_json) as client:
        print_submission(client, client.cancel(submission), as_json)


@app.command(rich_help_panel=PANEL)
def final(submission: SubmissionId, as_json: AsJson = False) -> None:
    """Pick the submission that stands for your team. `bratscore status` shows which does now."""
    with logged_in(as_json) as client:
        print_submission(client, client.pick_final(submission), as_json)
