import csv
import io

from sqlalchemy import update

from bratscore.domain.access.caller import OPERATOR
from bratscore.domain.access.phases import PhaseName
from bratscore.domain.submissions import export
from bratscore.platform.database.columns import utcnow
from bratscore.tables.submissions import Submission
from tests.support.crowd import recorded_queries
from tests.support.service import phase_path


def test_each_page_takes_one_query_and_no_tie_is_lost_between_two(service, cases, monkeypatch):
    challenge, team = service.challenge(cases.references, phase={"kind": "test"}), service.team()
    sent = [team.submit(challenge, b"no zip")["id"] for _ in range(5)]
    with service.runtime.database.write() as session:
        tied = update(Submission).where(Submission.id.in_(sent[1:]))
        session.execute(tied.values(arrived_at=utcnow()))
    monkeypatch.setattr(export, "_PAGE_ROWS", 2)
    name = PhaseName(challenge, "validation")

    with recorded_queries(service.runtime) as queries:
        table = b"".join(export.submissions_csv(service.runtime.database, OPERATOR, name))

    rows = sorted(csv.DictReader(io.StringIO(table.decode())), key=lambda row: row["id"])
    listed = sorted(team.ok("GET", f"{phase_path(challenge)}/submissions"), key=lambda s: s["id"])
    assert rows == [{column: each[column] or "" for column in rows[0]} for each in listed]
    assert sum("FROM submissions" in each for each in queries) == 3
    assert team.get(f"{phase_path(challenge)}/submissions.csv").content == table
