"""The service as its users meet it: real processes, reached over HTTP."""

import io
import itertools
import os
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import httpx
import yaml

from bratscore.client.apply import apply_file
from bratscore.client.connection import Connection
from bratscore.platform.runtime import Runtime
from bratscore.platform.settings import Settings
from scoring_core.workflows.synthetic import write_predictions, write_references
from tests.support.servers import Process, free_port, wait_for

BRATSCORE = [sys.executable, "-m", "bratscore"]
_numbers = itertools.count(1)


def zipped(folder):
    """The files below a folder, as the bytes of a zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(Path(folder).rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def small_cases(folder, count):
    """Small 2026-mets cases, with good, fair and poor predictions as folders and as zips."""
    write_references(folder / "references", "2026-mets", count, (48, 48, 40), 1)
    skills = {"good": 0.95, "fair": 0.6, "poor": 0.2}
    for name, skill in skills.items():
        write_predictions(folder / "references", folder / name, skill, 2)
    zips = {name: zipped(folder / name) for name in skills}
    return SimpleNamespace(folder=folder, references=folder / "references", **zips)


def phase_path(challenge, phase="validation"):
    return f"/challenges/{challenge}/phases/{phase}"


def _given(keys):
    return {key: value for key, value in keys.items() if value is not None}


class User(httpx.Client):
    """An HTTP client under /api/v1 with one person's token."""

    def __init__(self, url, token=None, email=None, team=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=120)
        self.token, self.email, self.team = token, email, team

    def ok(self, method, path, **arguments):
        response = self.request(method, path, **arguments)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, challenge, content, phase="validation", name="predictions.zip", key=None):
        return self.post(
            f"{phase_path(challenge, phase)}/submissions",
            files={"file": (name, content)},
            headers={"Idempotency-Key": key} if key else {},
        )

    def wait(self, submission_id):
        def ended():
            view = self.ok("GET", f"/submissions/{submission_id}")
            return view["status"] not in ("queued", "running") and view

        return wait_for(ended, what="the submission to end")

    def submit(self, *arguments, **options):
        """Upload, and return the submission once it has ended."""
        response = self.upload(*arguments, **options)
        assert response.status_code == 202, response.text
        return self.wait(response.json()["id"])

    def board(self, challenge, phase="validation"):
        return self.ok("GET", f"{phase_path(challenge, phase)}/leaderboard")


class Service:
    """Embedded or, given `servers`, deployed. Other keywords are settings; {url} is its own."""

    def __init__(self, folder, servers=None, workers=2, **settings):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = {
            f"BRATSCORE_{name.upper()}": str(value).replace("{url}", self.url)
            for name, value in settings.items()
        }
        self.variables |= servers.environment() if servers else {}
        self.target = [] if servers else ["--data", str(self.folder / "data")]
        own_workers = [] if servers else ["--workers", workers]
        self.processes, self.definitions = [], {}
        self.api = self.start("serve", "--port", self.port, *own_workers)
        try:
            self.wait_until_up()
            self.workers = [self.start_worker() for _ in range(workers if servers else 0)]
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for process in self.processes:
            process.kill()

    def start(self, *arguments):
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        command = [*BRATSCORE, *arguments, *self.target]
        self.processes.append(Process(command, log, env=os.environ | self.variables))
        return self.processes[-1]

    def start_worker(self, processes=1):
        return self.start("worker", "--processes", processes)

    def wait_until_up(self):
        self.api.wait_until(lambda: httpx.get(f"{self.url}/healthz").is_success)

    def admin(self, *arguments):
        """Run `bratscore admin` on this service's own database."""
        command = [*BRATSCORE, "admin", *map(str, arguments), *self.target]
        return subprocess.run(
            command, env=os.environ | self.variables, capture_output=True, text=True
        )

    @cached_property
    def runtime(self):
        """The service's database and store, to see what no route shows."""
        fields = {name.removeprefix("BRATSCORE_").lower(): v for name, v in self.variables.items()}
        return Runtime(Settings(data=self.target[1] if self.target else None, **fields))

    @cached_property
    def organizer(self):
        done = self.admin("token", "organizer@example.org", "--organizer")
        assert done.returncode == 0, done.stderr
        return User(self.url, done.stdout.strip(), "organizer@example.org")

    @cached_property
    def anonymous(self):
        return User(self.url)

    def user(self, **roles):
        email = f"user{next(_numbers)}@example.org"
        token = self.organizer.ok("POST", "/access", json={"email": email, **roles})["token"]
        return User(self.url, token, email, roles.get("team"))

    def team(self, name=None):
        return self.user(team=name or f"Team {next(_numbers)}")

    def apply(self, definition, confirm=True):
        """Apply a challenge that every team takes part in, on references that other tests share.

        Give `enrolment` or a phase's `released` to say otherwise, or None for the real default.
        """
        self.definitions[definition["slug"]] = definition
        phases = [_given({"released": True} | phase) for phase in definition["phases"]]
        definition = _given({"enrolment": "all"} | definition | {"phases": phases})
        path = self.folder / f"challenge{next(_numbers)}.yaml"
        path.write_text(yaml.safe_dump(definition))
        connection = Connection(self.url, self.organizer.token)
        applied, _ = apply_file(
            connection, path, "", lambda items, _: items, confirm=lambda _: confirm
        )
        return applied

    def end_phases(self, slug):
        """Apply the challenge again with a deadline that has passed, as publishing a test needs."""
        definition, closes = self.definitions[slug], {"closes": datetime.now(UTC)}
        self.apply(definition | {"phases": [phase | closes for phase in definition["phases"]]})

    def challenge(self, references, scheme="2026-mets", *, slug=None, phase=None, **keys):
        """Apply a challenge with one phase, and return its slug."""
        slug = slug or f"challenge-{next(_numbers)}"
        phases = [{"slug": "validation", "references": str(references), **(phase or {})}]
        self.apply(
            {"slug": slug, "title": slug.title(), "scheme": scheme, "phases": phases, **keys}
        )
        return slug
