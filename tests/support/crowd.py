"""A busy challenge, made by copying one really scored submission's rows."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from random import Random

import numpy as np
from sqlalchemy import (
    JSON,
    Column,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
    func,
    insert,
    literal,
    select,
    true,
)

from bratscore.domain.accounts.tokens import hash_secret, new_secret
from bratscore.platform.database.columns import UtcTime, new_id
from bratscore.tables.accounts import Team, Token, User
from bratscore.tables.board_changes import mark_stale
from bratscore.tables.challenges import Phase
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.leaderboard import LeaderboardRow
from bratscore.tables.submissions import Submission
from bratscore.tables.totals import TeamStorage
from scoring_core.inputs.tables import write_csv
from scoring_core.ranking.entries import RankedValues

# What differs between the copies. The database copies all other columns, which is far quicker.
_COPIES = Table(
    "copies",
    MetaData(),
    *(Column(name, Text) for name in ("submission_id", "evaluation_id", "team_id")),
    Column("arrived_at", UtcTime),
    Column("means", JSON),
    Column("ranked_values", LargeBinary),
    prefixes=["TEMPORARY"],
)


@dataclass
class Member:
    """The one member of a team in the crowd."""

    team: str
    team_id: str
    token: str
    submissions: list = field(default_factory=list)  # their ids, newest first
    evaluations: list = field(default_factory=list)


def add_crowd(runtime, submission_id, teams, submissions):
    """Add teams that share the copies evenly, with random scores, and return their members."""
    random, members = Random(0), [_new_member() for _ in range(teams)]
    with runtime.database.read() as session:
        original = session.get_one(Submission, submission_id)
        result = session.get_one(LeaderboardRow, original.evaluation_id)
        columns, values = result.means, RankedValues.unpack(result.ranked_values)
    # This takes longer than PostgreSQL lets a transaction stand idle.
    noise = np.random.default_rng(0)
    copies = []
    for number in range(submissions):
        member = members[number % teams]
        member.submissions.append(new_id())
        member.evaluations.append(new_id())
        copies.append(
            {
                "submission_id": member.submissions[-1],
                "evaluation_id": member.evaluations[-1],
                "team_id": member.team_id,
                "arrived_at": original.arrived_at - timedelta(minutes=number + 1),
                "means": {name: random.random() for name in columns},
                "ranked_values": _varied(values, noise).pack(),
            }
        )
    with runtime.database.write() as session:
        _add_accounts(session, members)
        _COPIES.create(session.connection())
        session.execute(insert(_COPIES), copies)
        own = _COPIES.c
        _copy(session, Submission.id, original.id, id=own.submission_id)
        _copy(session, Evaluation.id, original.evaluation_id, id=own.evaluation_id)
        _copy(session, LeaderboardRow.evaluation_id, original.evaluation_id)
        sums = select(literal(original.phase_id), own.team_id, func.count())
        sums = sums.add_columns(func.count() * original.size_bytes).group_by(own.team_id)
        session.execute(insert(TeamStorage).from_select(TeamStorage.__table__.c.keys(), sums))
        _COPIES.drop(session.connection())
        mark_stale(session.connection(), Phase.id == original.phase_id)
    return members


def _varied(original, noise):
    """Values from 0 to 1 around a skill of their own. A CSV task's are copied as they are."""
    if "truth" in original.columns:
        return original
    values = (noise.random() + 3 * noise.random(original.values.shape)) / 4
    return replace(original, values=values)


def store_tables(runtime, evaluation_ids):
    """Give copies a `cases.csv` of their ranked values, which is all that a ranking reads."""
    with runtime.database.read() as session:
        packed = select(LeaderboardRow.evaluation_id, LeaderboardRow.ranked_values)
        found = session.execute(packed.where(LeaderboardRow.evaluation_id.in_(evaluation_ids)))
        results = {each: RankedValues.unpack(values) for each, values in found}

    def store(evaluation_id):
        own = results[evaluation_id]
        lines = ([case, *row] for case, row in zip(own.rows, own.values.tolist(), strict=True))
        table = write_csv([["case", *own.columns], *lines])
        runtime.store.put(f"results/{evaluation_id}/full/cases.csv", table)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(store, results))


def _new_member():
    team_id = new_id()
    return Member(f"Crowd {team_id[:12]}", team_id, new_secret())


def _add_accounts(session, members):
    """A team, its user and the user's token share one id."""
    teams, users, tokens = [], [], []
    for each in members:
        key, sha256 = each.team_id, hash_secret(each.token)
        teams.append({"id": key, "name": each.team, "name_key": each.team.casefold()})
        users.append({"id": key, "email": f"{key}@example.org", "team_id": key})
        tokens.append({"id": key, "user_id": key, "secret_sha256": sha256})
    session.execute(insert(Team.__table__).values(created_by="crowd"), teams)
    session.execute(insert(User.__table__), users)
    session.execute(insert(Token.__table__).values(kind="api", name=""), tokens)


def _copy(session, key, original_id, **replaced):
    table = key.class_.__table__
    values = {each.name: _COPIES.c.get(each.name, each) for each in table.c} | replaced
    rows = select(*values.values()).select_from(table.join(_COPIES, true()))
    session.execute(insert(table).from_select(list(values), rows.where(key == original_id)))


def copy_objects(runtime, folder, original_id, ids):
    """Give copies the original's objects: `uploads` by submission, or `results` by evaluation."""
    store = runtime.store
    objects = {key: store.get(key) for key in store.keys(f"{folder}/{original_id}")}

    def copy(own_id):
        for key, content in objects.items():
            store.put(key.replace(original_id, own_id), content)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(copy, ids))


@contextmanager
def recorded_queries(runtime):
    queries = []

    def record(_connection, _cursor, statement, *_):
        queries.append(statement)

    engines = {runtime.database.engine, runtime.database.glancer}
    for engine in engines:
        event.listen(engine, "before_cursor_execute", record)
    try:
        yield queries
    finally:
        for engine in engines:
            event.remove(engine, "before_cursor_execute", record)
