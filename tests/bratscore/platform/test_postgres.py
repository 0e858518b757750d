"""Connecting to PostgreSQL, directly and through PgBouncer."""

import os
import time
from urllib.parse import urlsplit

import psycopg
import pytest
from sqlalchemy import exc, func, literal, select

from bratscore.platform.database.engine import Database
from bratscore.platform.database.migrate import migrate
from bratscore.tables.accounts import User
from tests.support.needs import program
from tests.support.servers import Process, free_port

IDLE_LIMIT = "idle_in_transaction_session_timeout"


def connect(servers, url):
    return Database(servers.settings(database_url=url), lambda *_: None)


def setting(session, name):
    return session.scalar(select(func.current_setting(name)))


@pytest.fixture
def pooled_url(servers):
    """PgBouncer pools by transaction, and all of its clients share one server connection."""
    direct, port = urlsplit(servers.environment()["BRATSCORE_DATABASE_URL"]), free_port()
    config = servers.folder / "pgbouncer.ini"
    config.write_text(
        f"[databases]\n{direct.path[1:]} = host=127.0.0.1 port={direct.port} user=bratscore\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    pooler = Process([program("pgbouncer"), config], servers.folder / "pgbouncer.log", **user)
    url = f"postgresql://bratscore@127.0.0.1:{port}{direct.path}"
    try:
        pooler.wait_until(lambda: psycopg.connect(url).close() or True)
        yield url
    finally:
        pooler.kill()


def test_the_service_works_through_pgbouncer(servers, pooled_url):
    first, second = connect(servers, pooled_url), connect(servers, pooled_url)
    migrate(first)
    # psycopg would prepare each statement at its sixth use, under a name that both clients share.
    for number in range(8):
        for name, database in (("first", first), ("second", second)):
            with database.write() as session:
                session.add(User(email=f"{name}{number}@example.org"))
                assert setting(session, IDLE_LIMIT) == "15s"
    with psycopg.connect(pooled_url) as neighbour:
        assert neighbour.execute("select count(*) from users").fetchone() == (16,)
        assert neighbour.execute(f"show {IDLE_LIMIT}").fetchone() == ("0",)


def test_a_slow_read_outlasts_the_limit_on_idle_transactions(servers):
    database = connect(servers, f"{servers.postgres_url}/postgres?options=-c{IDLE_LIMIT}%3D200")

    def read_twice(session):
        with session:
            session.scalar(select(literal(1)))
            time.sleep(0.6)
            return session.scalar(select(literal(2)))

    assert read_twice(database.read_slowly()) == 2
    with pytest.raises(exc.DBAPIError):  # on the same connection, which has transactions again
        read_twice(database.read())


def test_the_options_of_a_url_are_kept_beside_our_limits(servers):
    query = "options=-csearch_path%3Dscores%20-ctcp_keepalives_idle%3D77&connect_timeout=9"
    with connect(servers, f"{servers.postgres_url}/postgres?{query}").read() as session:
        session.execute(select(literal(1)))
        session.rollback()  # the limits must outlive a transaction
        assert setting(session, "search_path") == "scores"
        assert setting(session, "tcp_keepalives_idle") == "77"
        assert setting(session, IDLE_LIMIT) == "15s"
        driver = session.connection().connection.driver_connection
        assert driver.info.get_parameters()["connect_timeout"] == "9"
