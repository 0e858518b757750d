"""The final runs of more teams than one request queues. No runner is alive, so none starts."""

from sqlalchemy import delete, select, update

from bratscore.contract.containers import FinalsRequest
from bratscore.domain.access.caller import OPERATOR
from bratscore.domain.access.phases import PhaseName
from bratscore.domain.containers import finals
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job
from bratscore.tables.submissions import Submission
from tests.bratscore.domain.versions.test_rescoring import drain
from tests.support.entries import Dataset
from tests.support.service import Service, phase_path

IMAGE = {"reference": f"r.invalid/entry@sha256:{'0' * 64}"}


def pass_all_rehearsals(service):
    with service.runtime.database.write() as session:
        session.execute(delete(Job))
        for table in (Submission, Evaluation):
            session.execute(update(table).values(status="scored"))


def runs_queued(service):
    with service.runtime.database.read() as session:
        return sorted(session.scalars(select(Job.submission_id).where(Job.kind == "run")))


def test_jobs_queue_the_runs_that_the_request_leaves(tmp_path, monkeypatch):
    dataset = Dataset(tmp_path)
    with Service(tmp_path, workers=0) as service:
        challenge = service.challenge(
            dataset.references, phase=dataset.phase(registries="r.invalid")
        )
        path, teams = phase_path(challenge, "test"), [service.team(name) for name in "EDCBA"]
        teams[0].ok("POST", f"{path}/images", json=IMAGE)  # its next one is its entry
        entries = [team.ok("POST", f"{path}/images", json=IMAGE)["id"] for team in teams]
        pass_all_rehearsals(service)
        monkeypatch.setattr(finals, "TEAMS_AT_A_TIME", 2)

        def states(**page):
            view = service.organizer.ok("GET", f"{path}/final-runs", params=page)
            assert not view["ready"]
            return [(entry["team"], entry["state"]) for entry in view["entries"]]

        assert states(limit=2, offset=1) == [("B", "waiting"), ("C", "waiting")]
        with service.runtime.database.write() as session:
            finals.start_finals(session, OPERATOR, PhaseName(challenge, "test"), FinalsRequest())

        assert len(runs_queued(service)) == 2
        assert states() == [(name, "queued") for name in "ABCDE"]
        drain(service)
        assert runs_queued(service) == sorted(entries)
