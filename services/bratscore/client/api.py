"""What a participant does, as methods."""

from __future__ import annotations

import logging
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bratscore.client import images
from bratscore.client.answers import parse, types
from bratscore.client.connection import Connection, route
from bratscore.client.errors import Misfit, WrongCall, retry_after_seconds
from bratscore.client.folders import download_folder
from bratscore.client.logins import find_login
from bratscore.client.packing import OnProgress, WatchedFile, check_and_pack, is_loose, pack_folder
from bratscore.client.places import Place, all_places, choose_place
from bratscore.client.retries import PATIENCE_SECONDS, RetryPolicy
from bratscore.contract.status import Status
from scoring_core.findings import Finding, Severity

if TYPE_CHECKING:
    from scoring_core.records import Manifest

T = TypeVar("T")
Where = str | Place  # "mets/test", "mets", "test", or "" where only one phase is possible


_POLL_SECONDS = 1  # where the service names no pause
_POLL_TIMEOUT_SECONDS = 30  # a host that restarts closes no connection
_WAIT_SECONDS, _WATCHED_WAIT_SECONDS = 20, 4  # for which the service may hold an answer
_PAGE_ROWS = 1000

log = logging.getLogger(__name__)


def _quietly(*_: object) -> None:
    pass


class Client:
    """A connection to one service, with a method for each thing that a participant does.

    Without arguments it uses BRATSCORE_SERVER and BRATSCORE_TOKEN, or else the saved login. Every
    method is safe to repeat, and is repeated through an outage of up to `patience_seconds`. `say`
    is told of each new try, and of files that cannot be packed.

    A `phase` is named as "mets/test", "mets" or "test", or is left out where only one is possible.
    A request that the service refuses raises `ApiError`.
    """

    def __init__(
        self,
        server: str | Connection | None = None,
        token: str | None = None,
        *,
        patience_seconds: float = PATIENCE_SECONDS,
        say: Callable[[str], None] = log.warning,
    ) -> None:
        if not isinstance(server, Connection):
            login = find_login(server, token)
            server = Connection(login.server, login.token)
        self.connection = server
        self._retries = RetryPolicy(patience_seconds, say)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.http.close()

    def me(self) -> types.User:
        """The account that the token belongs to, with its teams and roles."""
        return self._call(lambda: types.User, "GET", "/me")

    def challenges(self) -> list[types.Challenge]:
        """The challenges that you may see, each with its phases."""
        return self._list(lambda: types.Challenge, "/challenges")

    def place(
        self, phase: Where = "", is_possible: Callable[[Place], bool] = lambda place: True
    ) -> Place:
        """The phase with this name. Raises `WrongCall`, with the choices, unless just one fits."""
        if isinstance(phase, Place):
            return phase
        return choose_place(all_places(self.challenges()), phase, is_possible)

    def enrol(self, challenge: str) -> types.Enrolment:
        """Enrol your team in the challenge, or ask to if its organizers approve each team."""
        return self._call(
            lambda: types.Enrolment, "POST", route("challenges", challenge.lower(), "enrolment")
        )

    def front_page(self, challenge: str) -> types.FrontPage:
        """The challenge's description, timeline and list of pages."""
        return self._call(
            lambda: types.FrontPage, "GET", route("challenges", challenge.lower(), "front-page")
        )

    def page(self, challenge: str, slug: str) -> types.Page:
        """One of the challenge's pages. Every challenge has the page "rules"."""
        return self._call(
            lambda: types.Page, "GET", route("challenges", challenge.lower(), "pages", slug.lower())
        )

    def announcements(self, challenge: str) -> list[types.Announcement]:
        """The challenge's announcements and those for its whole series, newest first."""
        return self._all(
            lambda: types.Announcement, route("challenges", challenge.lower(), "announcements")
        )

    def datasets(self, challenge: str) -> list[types.Dataset]:
        """The challenge's datasets, including those that you cannot download yet."""
        return self._all(lambda: types.Dataset, route("challenges", challenge.lower(), "datasets"))

    def download_dataset(
        self, folder: str | Path, challenge: str, dataset: str, *, progress: OnProgress = _quietly
    ) -> list[Path]:
        """Fetch a dataset's files and check their hashes. A second call resumes the first."""
        path = route("challenges", challenge.lower(), "datasets", dataset.lower(), "files")
        files = parse(list[types.StoredFile], self._rows(path))
        return download_folder(self.connection, self._retries, path, files, Path(folder), progress)

    def quota(self, phase: Where = "") -> types.Quota:
        """How many submissions and how much storage your team has left in the phase."""
        return self._call(
            lambda: types.Quota, "GET", f"{self.place(phase, Place.is_open_to_us).path}/quota"
        )

    def download_inputs(
        self, folder: str | Path, phase: Where = "", *, progress: OnProgress = _quietly
    ) -> list[Path]:
        """Fetch the phase's input files into `folder`, and return their paths.

        Files that are already there are kept, so a second call resumes the first.
        """
        path = f"{self.place(phase, Place.gives_inputs).path}/inputs"
        return self.download_folder(path, Path(folder), progress)

    def download_folder(self, path: str, folder: Path, progress: OnProgress) -> list[Path]:
        """Fetch the files that the API lists at `path` into `folder`, and return their paths."""
        files = parse(list[types.StoredFile], self._json("GET", path))
        return download_folder(self.connection, self._retries, path, files, folder, progress)

    def check(
        self,
        predictions: str | Path,
        phase: Where = "",
        *,
        labels: str | None = None,
        meant: str = "",
        progress: OnProgress = _quietly,
    ) -> tuple[Finding, ...]:
        """Check predictions on this machine against the phase's manifest, without an upload.

        Returns the warnings and notes, and raises `Refused` if there is an error.
        """
        manifest = self._manifest(self.place(phase, Place.takes_predictions))
        from scoring_core.workflows.score import check_submission

        return check_submission(
            manifest,
            Path(predictions),
            pred_labels=labels,
            meant=meant,
            progress=progress,
            follow_links=True,
        ).findings

    def submit(
        self,
        predictions: str | Path,
        phase: Where = "",
        *,
        name: str = "",
        note: str = "",
        labels: str | None = None,
        meant: str = "",
        check: bool = True,
        as_baseline: bool = False,
        key: str | None = None,
        progress: OnProgress = _quietly,
        on_checked: Callable[[tuple[Finding, ...]], None] = lambda _: None,
    ) -> types.Submission:
        """Uploads a folder, an archive or a CSV. Calls with the same `key` make one submission.

        A checked folder of label maps is packed as `bratscore pack` does it. `on_checked` gets the
        check's findings before the upload begins. With `as_baseline`, an organizer adds a baseline.
        """
        form = upload_form(name=name, note=note, labels=labels, meant=meant)
        place, path = self.place(phase, Place.takes_predictions), Path(predictions)
        if place.phase.takes_images:
            raise WrongCall(f"{place} takes a container image, not predictions.")
        target = f"{place.path}/{'baselines' if as_baseline else 'submissions'}"
        with tempfile.TemporaryDirectory(prefix="bratscore-") as scratch:
            archive = Path(scratch, "packed.zip")
            if check and place.phase.kind == "validation":  # a test phase has no manifest
                on_checked(check_and_pack(self._manifest(place), path, archive, form))
            if not is_loose(path):
                return self._upload(target, path, path.name, form, _key(key), progress)
            for each in () if archive.exists() else pack_folder(path, archive):
                if each.severity is not Severity.NOTE:
                    self._retries.say(f"Not packed: {each.file} ({each.found}).")
            return self._upload(
                target, archive, f"{path.resolve().name}.zip", form, _key(key), progress
            )

    def _upload(
        self,
        target: str,
        path: Path,
        name: str,
        form: dict[str, str],
        key: str,
        progress: OnProgress,
    ) -> types.Submission:
        with WatchedFile(path, progress) as file:  # httpx rewinds it for each try
            files = {"file": (name.encode(errors="replace").decode(), file)}
            headers = {"Idempotency-Key": key}
            return self._call(
                lambda: types.Submission, "POST", target, data=form, files=files, headers=headers
            )

    def send_paper(self, paper: str | Path, phase: Where = "") -> types.Paper:
        """Sends a PDF, or a link that starts with `http`, in place of the team's earlier paper."""
        path = self.place(phase, lambda place: place.phase.requires_paper).path
        if str(paper).lower().startswith(("http://", "https://")):
            return self._call(lambda: types.Paper, "PUT", f"{path}/paper", json={"url": paper})
        if not Path(paper).is_file():
            raise WrongCall(f"{paper} is neither a file nor a link that starts with https://.")
        with Path(paper).open("rb") as file:
            files = {"file": ("paper.pdf", file)}
            return self._call(lambda: types.Paper, "POST", f"{path}/paper.pdf", files=files)

    def submit_image(
        self,
        image: str,
        phase: Where = "",
        *,
        name: str = "",
        note: str = "",
        labels: str | None = None,
        meant: str = "",
        key: str | None = None,
        progress: OnProgress = _quietly,
    ) -> types.Submission:
        """Submit a container image, and return the submission without waiting for its rehearsal.

        `image` is a local image's name, a `docker save` archive or `host/name@sha256:...`.
        """
        form = upload_form(name=name, note=note, labels=labels, meant=meant)
        place, key = self.place(phase, Place.takes_images), _key(key)
        if not place.phase.takes_images:
            raise WrongCall(f"{place} takes predictions, not a container image.")
        view = self._retries.run(
            lambda: images.submit_image(
                self.connection, place.path, image, key, progress, form=form
            )
        )
        return self._read(lambda: types.Submission, view)

    def submission(self, submission_id: str) -> types.Submission:
        """The submission as it is now: its status, its findings and any scores you may see."""
        return self._call(lambda: types.Submission, "GET", route("submissions", submission_id))

    def submissions(
        self, phase: Where = "", *, status: Status | str | None = None
    ) -> list[types.SubmissionBrief]:
        """The submissions that you may see, newest first.

        `phase` keeps those of every phase with that name, and `status` those in that state.
        """
        places = [place for place in all_places(self.challenges()) if place.is_named(str(phase))]
        names = {str(place) for place in places or [self.place(phase)]}
        path = f"{places[0].path if len(places) == 1 else ''}/submissions"
        query = {"limit": _PAGE_ROWS, **({"status": str(status)} if status else {})}
        found: dict[str, types.SubmissionBrief] = {}  # by id, since a new arrival shifts the pages
        offset = 0
        while True:
            page = self._list(
                lambda: types.SubmissionBrief, path, params=query | {"offset": offset}
            )
            found |= {each.id: each for each in page if f"{each.challenge}/{each.phase}" in names}
            if len(page) < _PAGE_ROWS:
                return list(found.values())
            offset += _PAGE_ROWS

    def submissions_csv(self, phase: Where = "") -> bytes:
        """The submissions to one phase that you may see, with their names and notes."""
        return self._bytes(f"{self.place(phase).path}/submissions.csv")

    def wait(
        self,
        submission: types.SubmissionBrief | str,
        *,
        timeout_seconds: float = float("inf"),
        watch: Callable[[types.Submission], None] = _quietly,
    ) -> types.Submission:
        """Wait until the submission has ended, whether or not it was scored, and return it.

        `watch` is given each state on the way. Raises `TimeoutError` after `timeout_seconds`.
        """
        path = route("submissions", submission if isinstance(submission, str) else submission.id)
        deadline = time.monotonic() + timeout_seconds
        longest_seconds = _WAIT_SECONDS if watch is _quietly else _WATCHED_WAIT_SECONDS
        query = {"wait": 0.0}  # the first answer comes at once, so that `watch` has a state to show
        while True:
            left_seconds = min(self._retries.seconds, deadline - time.monotonic())
            response = RetryPolicy(left_seconds, self._retries.say).run(
                lambda: self.connection.request(
                    "GET", path, params=query, timeout=_POLL_TIMEOUT_SECONDS
                )
            )
            current = self._read(lambda: types.Submission, self.connection.json_of(response))
            watch(current)
            if current.ended:
                return current
            pause_seconds = retry_after_seconds(response) or _POLL_SECONDS
            if time.monotonic() + pause_seconds > deadline:
                raise TimeoutError(f"Submission {current.id} is still {current.status}.")
            time.sleep(pause_seconds)
            query["wait"] = round(max(min(longest_seconds, deadline - time.monotonic()), 0), 1)

    def cases_csv(
        self, submission_id: str, *, variant: str = "full", version: int | None = None
    ) -> bytes:
        """A result's table of cases, with the same bytes as `bratscore score` writes.

        `version` asks for an earlier result that a rescoring has replaced.
        """
        query = {"variant": variant, **({"version": str(version)} if version else {})}
        return self._bytes(route("submissions", submission_id, "cases.csv"), params=query)

    def progress(self, phase: Where = "", *, team: str = "") -> types.TeamProgress:
        """Your team's ranked scores in a validation phase, newest first. Organizers name a team."""
        place = self.place(phase, lambda place: place.phase.kind == "validation")
        query = {"team": team} if team else {}
        return self._call(lambda: types.TeamProgress, "GET", f"{place.path}/progress", params=query)

    def compare(self, a: str, b: str) -> types.Comparison:
        """How the submission with the id `b` differs from that with the id `a`."""
        return self._call(lambda: types.Comparison, "GET", "/comparison", params={"a": a, "b": b})

    def comparison_csv(self, a: str, b: str) -> bytes:
        """The comparison as a table, with the same bytes as `bratscore diff --out` writes."""
        return self._bytes("/comparison.csv", params={"a": a, "b": b})

    def cancel(self, submission_id: str) -> types.Submission:
        """Cancel a submission that is queued or being scored. It then costs no quota."""
        return self._call(
            lambda: types.Submission, "POST", route("submissions", submission_id, "cancel")
        )

    def delete_upload(self, submission_id: str) -> types.Submission:
        """Delete the file of a submission that is no entry, to make room. Its scores stay."""
        return self._call(
            lambda: types.Submission, "DELETE", route("submissions", submission_id, "file")
        )

    def pick_final(self, submission_id: str) -> types.Submission:
        """Make the submission your team's entry, in an open phase whose teams pick theirs."""
        return self._call(
            lambda: types.Submission, "POST", route("submissions", submission_id, "final")
        )

    def leaderboard(self, phase: Where = "") -> types.Board:
        """The phase's leaderboard, best team first. A test phase has none until it is published."""
        return self._call(
            lambda: types.Board, "GET", f"{self.place(phase, Place.shows_board).path}/leaderboard"
        )

    def leaderboard_csv(self, phase: Where = "") -> bytes:
        """The phase's leaderboard as a CSV file."""
        return self._bytes(f"{self.place(phase, Place.shows_board).path}/leaderboard.csv")

    def _read(self, kind: Callable[[], type[T]], answer: Any) -> T:
        """A function gives the type, so that a reader that needs none never imports it."""
        return parse(kind(), answer)

    def _call(self, kind: Callable[[], type[T]], method: str, path: str, **arguments: Any) -> T:
        return self._read(kind, self._json(method, path, **arguments))

    def _list(self, kind: Callable[[], type[T]], path: str, **arguments: Any) -> list[T]:
        return [self._read(kind, row) for row in _listed(self._json("GET", path, **arguments))]

    def _all(self, kind: Callable[[], type[T]], path: str) -> list[T]:
        return [self._read(kind, row) for row in self._rows(path)]

    def _rows(self, path: str) -> list[Any]:
        pages = self._retries.run(lambda: list(self.connection.pages(path)))
        return [row for page in pages for row in _listed(page)]

    def _manifest(self, place: Place) -> Manifest:
        from scoring_core.records import Manifest

        return parse(Manifest, self._json("GET", f"{place.path}/manifest"))

    def _json(self, method: str, path: str, **arguments: Any) -> Any:
        return self._retries.run(lambda: self.connection.json(method, path, **arguments))

    def _bytes(self, path: str, **arguments: Any) -> bytes:
        return self._retries.run(lambda: self.connection.request("GET", path, **arguments)).content


def _listed(answer: Any) -> list[Any]:
    if not isinstance(answer, list):
        raise Misfit("it is no list")
    return answer


def upload_form(**values: object) -> dict[str, Any]:
    """The fields that are given, checked as the service will before anything is packed or sent."""
    if all(value in ("", None) for value in values.values()):
        return {}
    from pydantic import ValidationError

    from bratscore.contract.uploads import UploadFields

    try:
        return UploadFields.model_validate(values).as_form()
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].replace("Value error, ", "It must be ")
        raise WrongCall(f"{first['loc'][0]}: {cause}.") from error


def _key(given: str | None) -> str:
    if given and not (given.isascii() and given.isprintable() and given == given.strip()):
        raise WrongCall("A key is made of ASCII letters, digits and punctuation.")
    return given or uuid.uuid4().hex
