"""Transactions. Features take a session; only the edge of a request or a job commits."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    any_,
    cast,
    create_engine,
    event,
    exc,
    func,
    literal,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import InstrumentedAttribute, Session

from bratscore.platform.database.columns import Base
from bratscore.platform.settings import Settings

T = TypeVar("T")

_IDLE_LIMIT = "idle_in_transaction_session_timeout"
# A worker that is cut off inside a transaction must not keep its row locks. The server notices by
# the first limit between statements, and by the others in the middle of one.
_SERVER_LIMITS = {
    _IDLE_LIMIT: "15s",
    "tcp_keepalives_idle": "5s",
    "tcp_keepalives_interval": "2s",
    "tcp_user_timeout": "15s",
}
# A limit that the URL's own `options` give has the source "client", and is left alone.
_SET_LIMITS = """
    select set_config(name, value, false)
    from json_each_text(%s::json) as wanted(name, value) join pg_settings using (name)
    where source <> 'client'
"""
_CLIENT_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
_FOR_TRANSACTIONS = {"pool_pre_ping": True, "pool_size": 10, "max_overflow": 5}
_FOR_GLANCES = {
    "isolation_level": "AUTOCOMMIT",
    "pool_reset_on_return": None,
    "pool_size": 5,
    "max_overflow": 0,
}


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": 30, "isolation_level": None}, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")

    # SQLite has no row locks. A writer takes the whole database before it reads anything.
    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _postgres_engine(url: URL, pool: Mapping[str, Any]) -> Engine:
    """Works directly and through PgBouncer, which refuses limits that are sent on connecting."""
    url = url.set(drivername="postgresql+psycopg", query={**_CLIENT_DEFAULTS, **url.query})
    engine = create_engine(url, hide_parameters=True, **pool)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        # A pooler greets its client with a made-up process id.
        (server_pid,) = connection.execute("select pg_backend_pid()").fetchone()
        record.info["pooled"] = server_pid != connection.info.backend_pid
        if record.info["pooled"]:
            connection.prepare_threshold = None  # the next transaction may get another server
        else:
            connection.execute(_SET_LIMITS, [json.dumps(_SERVER_LIMITS)])
        connection.commit()

    return engine


def _limit_pooled_writers(engine: Engine) -> None:
    # Behind a pooler, a session's setting would pass to other clients, so each writer sets its own.
    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.info["pooled"] and connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(f"SET LOCAL {_IDLE_LIMIT} = '{_SERVER_LIMITS[_IDLE_LIMIT]}'")


def _engines(settings: Settings) -> tuple[Engine, Engine]:
    """The engine for transactions, and the one for glances."""
    if settings.data is not None:
        engine = _sqlite_engine(URL.create("sqlite", database=str(settings.data / "bratscore.db")))
        return engine, engine
    url = make_url(settings.database_url.get_secret_value())
    engine = _postgres_engine(url, _FOR_TRANSACTIONS)
    _limit_pooled_writers(engine)
    return engine, _postgres_engine(url, _FOR_GLANCES)


class Database:
    """PostgreSQL, or SQLite when embedded. `on_commit` is called after each `write` commits."""

    def __init__(self, settings: Settings, on_commit: Callable[[Session], None]) -> None:
        self.engine, self.glancer = _engines(settings)
        self._writer = self.engine.execution_options(writes=True)
        self._on_commit = on_commit

    def read(self) -> Session:
        """A session for reading, to be used in a `with` block. It never commits."""
        return Session(self.engine, expire_on_commit=False)

    def read_slowly(self) -> Session:
        """As `read`, for code that may compute for long between two statements.

        PostgreSQL would end a transaction that stood idle for that long, so none is begun.
        """
        if self.engine.dialect.name != "postgresql":
            return self.read()
        return Session(self.engine.execution_options(isolation_level="AUTOCOMMIT"))

    def glance(self, look: Callable[[Session], T]) -> T:
        """Call a function that only reads, and that may be called twice.

        This spares the three trips to PostgreSQL with which `read` tests its connection, and begins
        and ends a transaction. Either way each statement sees what was committed before it began.
        """
        try:
            return self._glance_once(look)
        except exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        return self._glance_once(look)  # the pool has dropped all connections that were as old

    def _glance_once(self, look: Callable[[Session], T]) -> T:
        with self.glancer.connect() as connection, Session(connection, autoflush=False) as session:
            return look(session)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction. The jobs that it added are published once it has committed."""
        session = Session(self._writer, expire_on_commit=False)
        with session, session.begin():
            yield session
        self._on_commit(session)


def take_turns(session: Session, name: str) -> None:
    """Wait until no other transaction holds this name, and hold it until this one ends."""
    if session.get_bind().dialect.name == "postgresql":  # SQLite has one writer at a time anyway
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(name))))


def insert_new(session: Session, table: type[Base], rows: list[dict[str, Any]]) -> None:
    """Insert the rows whose keys are not there yet."""
    dialect: Any = postgresql if session.get_bind().dialect.name == "postgresql" else sqlite
    if rows:
        session.execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def among(
    session: Session, column: InstrumentedAttribute[Any], values: Sequence[str]
) -> ColumnElement[bool]:
    """A condition like `column.in_(values)`, for any number of values.

    They are sent as one JSON parameter, which is far quicker than hundreds of parameters.
    """
    listed = json.dumps(values)
    if session.get_bind().dialect.name == "postgresql":
        rows = select(func.json_array_elements_text(cast(literal(listed), postgresql.JSON)))
        return column == any_(func.array(rows.scalar_subquery()))
    return column.in_(select(func.json_each(listed).table_valued("value")))
