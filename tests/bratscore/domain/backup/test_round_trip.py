import json
import zipfile

import pytest
from sqlalchemy import Column, MetaData, Table, Text, select

from bratscore.contract.problems import Unauthenticated
from bratscore.domain.accounts.oidc import may_sign_in
from bratscore.domain.accounts.sessions import sign_in_with_password
from bratscore.domain.backup.archive import write_backup
from bratscore.domain.backup.rows import data_tables, dump_rows, load_rows
from bratscore.domain.jobs.attempt import Attempt
from bratscore.domain.jobs.leases import claim
from bratscore.tables.jobs import Job
from bratscore.worker.plan import plan
from tests.support.servers import wait_for
from tests.support.service import Service, User

PASSWORD = {"password": "revoked after the backup"}


def rows_of(service):
    with service.runtime.database.engine.connect() as connection:
        tables = [each for each in data_tables(connection) if each.name != "audit_events"]
        return {table.name: sorted(dump_rows(connection, table)) for table in tables}


def plan_next_submission(service):
    with service.runtime.database.write() as session:
        session.execute(Job.__table__.delete().where(Job.kind != "plan"))
        lease = claim(session, "scoring", "test", 60)
    attempt = Attempt(service.runtime, lease)
    try:
        plan(attempt)
    finally:
        attempt.end()


@pytest.fixture(scope="module")
def source(tmp_path_factory, cases):
    """An embedded service with one scored submission and one that is split into batches."""
    folder = tmp_path_factory.mktemp("source")
    with Service(folder, workers=0, batch_cases=2) as service:
        challenge, team = service.challenge(cases.references), service.team("Équipe 脳")
        worker = service.start_worker()
        service.scored = team.submit(challenge, cases.good)
        worker.stop()
        service.unfinished = team.upload(challenge, cases.fair).json()
        plan_next_submission(service)
        with service.runtime.database.read() as session:
            assert list(session.scalars(select(Job.kind))) == ["batch"] * 3
        invitation = {"email": team.email}
        first = service.organizer.ok("POST", "/invitations", json=invitation)["secret"]
        service.anonymous.ok("POST", "/invitations/accept", json={"secret": first, **PASSWORD})
        service.invitation = service.organizer.ok("POST", "/invitations", json=invitation)["secret"]
        service.member, service.backup = team, folder / "backup.zip"
        done = service.admin("backup", service.backup)
        assert done.returncode == 0, done.stderr
        yield service


def test_an_embedded_service_moves_to_the_deployed_setting_and_back(source, servers, tmp_path):
    scored, challenge = source.scored["id"], source.scored["challenge"]
    table = source.member.get(f"/submissions/{scored}/cases.csv").content
    assert source.backup.stat().st_mode & 0o077 == 0

    with Service(tmp_path, servers, workers=0) as deployed:
        done = deployed.admin("restore", source.backup, "--keep-access")
        assert done.returncode == 0, done.stderr
        assert rows_of(deployed) | {"jobs": None} == rows_of(source) | {"jobs": None}
        team = User(deployed.url, source.member.token)
        assert team.ok("GET", f"/submissions/{scored}") == source.scored
        assert team.get(f"/submissions/{scored}/cases.csv").content == table

        worker = deployed.start_worker()
        assert team.wait(source.unfinished["id"])["status"] == "scored"
        worker.stop()
        board = team.board(challenge)
        assert deployed.admin("backup", tmp_path / "second.zip").returncode == 0
        expected = rows_of(deployed)

    (tmp_path / "back").mkdir()
    with Service(tmp_path / "back", workers=0) as embedded:
        assert embedded.admin("restore", tmp_path / "second.zip", "--keep-access").returncode == 0
        assert rows_of(embedded) == expected
        assert User(embedded.url, team.token).board(challenge) == board


def test_a_restore_ends_every_way_in_and_says_how_to_get_back(source, tmp_path):
    email, password = source.member.email, PASSWORD["password"]
    assert sign_in_with_password(source.runtime.database, email, password, "")
    with Service(tmp_path, workers=0) as restored:
        assert "admin token" in " ".join(restored.admin("restore", source.backup).stderr.split())

        for token in (source.member.token, source.organizer.token):
            assert User(restored.url, token).get("/me").status_code == 401
        accepted = restored.anonymous.post(
            "/invitations/accept", json={"secret": source.invitation}
        )
        assert accepted.status_code == 404
        with pytest.raises(Unauthenticated):
            sign_in_with_password(restored.runtime.database, email, password, "")

        with restored.runtime.database.read() as session:
            assert [may_sign_in(session, each) for each in (email, source.organizer.email)] == [
                True,
                False,
            ]

        again = restored.organizer.ok("POST", "/access", json={"email": email})["token"]
        assert User(restored.url, again).ok("GET", "/me")["team"] == source.member.team


def test_an_upload_that_is_deleted_during_a_backup_is_restored_as_deleted(
    tmp_path, cases, monkeypatch
):
    with Service(tmp_path, workers=1) as service, (tmp_path / "backup.zip").open("wb") as target:
        challenge, team = service.challenge(cases.references), service.team()
        gone, kept = (team.submit(challenge, each)["id"] for each in (cases.fair, cases.good))
        keys = service.runtime.store.keys

        def keys_after_a_deletion(prefix):
            team.ok("DELETE", f"/submissions/{gone}/file")
            wait_for(lambda: not list(keys(f"uploads/{gone}")))
            return keys(prefix)

        monkeypatch.setattr(service.runtime.store, "keys", keys_after_a_deletion)
        write_backup(service.runtime, target)

    (tmp_path / "restored").mkdir()
    with Service(tmp_path / "restored", workers=0) as restored:
        assert restored.admin("restore", target.name, "--keep-access").returncode == 0
        team = User(restored.url, team.token)
        assert team.get(f"/submissions/{gone}/file").status_code == 409
        assert team.get(f"/submissions/{kept}/file").content == cases.good
        [use] = restored.organizer.ok("GET", "/storage")
        assert (use["uploads"], use["size_bytes"]) == (1, len(cases.good))


def test_a_nul_that_sqlite_took_does_not_stop_a_move_to_postgresql(deployed):
    notes = Table("notes", MetaData(), Column("text", Text), prefixes=["TEMPORARY"])
    with deployed.runtime.database.engine.connect() as connection:  # never committed
        notes.create(connection)
        load_rows(connection, notes, [json.dumps({"text": "a\0b"}).encode()])
        assert connection.scalar(select(notes)) == "a\ufffdb"


def test_nothing_is_overwritten(source):
    before = source.backup.read_bytes()
    assert "never overwritten" in source.admin("backup", source.backup).stderr
    assert source.backup.read_bytes() == before
    refused = source.admin("restore", source.backup)
    assert (refused.returncode, "holds data" in refused.stderr) == (1, True)


def test_a_cut_or_newer_backup_restores_nothing(source, tmp_path):
    (tmp_path / "cut.zip").write_bytes(source.backup.read_bytes()[:-200])
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("backup.json", json.dumps({"format": 1, "revision": "9999"}))
    with Service(tmp_path, workers=0) as empty:
        assert "not a whole" in empty.admin("restore", tmp_path / "cut.zip").stderr
        assert "newer bratscore" in empty.admin("restore", tmp_path / "newer.zip").stderr
        assert not any(rows_of(empty).values())
