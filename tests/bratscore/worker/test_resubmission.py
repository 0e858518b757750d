"""The plan of a resubmission with few changes does the rest of the work itself."""

import shutil

import pytest
from sqlalchemy import select

from bratscore.platform.broker import SCORING_QUEUE
from bratscore.tables.jobs import Job
from bratscore.worker import plan
from bratscore.worker.registry import HANDLERS
from bratscore.worker.slot import Slot
from tests.support.service import Service, zipped


@pytest.fixture(scope="module")
def unmanned(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("unmanned"), workers=0) as service:
        yield service


def crash(*_):
    raise RuntimeError


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["plan"]),
        ({"_HAND_OVER_SECONDS": -1}, ["plan", "batch", "finish"]),
        ({"score_one": crash}, ["plan", "plan", "batch", "finish"]),
        ({"finish": crash}, ["plan", "plan", "finish"]),
    ],
    ids=["in one job", "out of time", "a case fails", "the finish fails"],
)
def test_a_resubmission_gets_the_table_of_a_first_submission(
    unmanned, cases, tmp_path, monkeypatch, changes, expected
):
    challenge, kinds = unmanned.challenge(cases.references), []
    changed = shutil.copytree(cases.folder / "good", tmp_path / "changed")
    shutil.copy(min((cases.folder / "poor").iterdir()), changed)

    def table(team, archive):
        sent = team.upload(challenge, archive).json()["id"]
        Slot(unmanned.runtime, SCORING_QUEUE, stopping=lambda: False).work()
        view = team.ok("GET", f"/submissions/{sent}")
        assert view["progress"] == {"cases_done": 6, "cases_total": 6}
        return team.get(f"/submissions/{sent}/cases.csv").raise_for_status().content

    team, fresh = unmanned.team(), table(unmanned.team(), zipped(changed))
    assert table(team, cases.good) != fresh
    for kind in ("plan", "batch", "finish"):

        def noting(attempt, handler=HANDLERS[kind]):
            kinds.append(attempt.lease.kind)
            handler(attempt)

        monkeypatch.setitem(HANDLERS, kind, noting)
    for name, value in changes.items():
        monkeypatch.setattr(plan, name, value)

    assert table(team, zipped(changed)) == fresh
    assert kinds == expected
    with unmanned.runtime.database.read() as session:
        assert not session.scalars(select(Job).where(Job.evaluation_id.is_not(None))).all()
