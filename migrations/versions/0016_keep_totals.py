"""Keep the totals that requests used to add up, count each board's changes, and add indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_INDEXES = (
    ("submissions", ["submitted_by"]),
    ("enrolments", ["challenge_slug", "status"]),
    ("enrolments", ["team_id"]),
    ("teams", ["created_by"]),
    ("teams", ["registered_in"]),
    ("invitations", ["email"]),
    ("invitations", ["team_id"]),
)


def upgrade() -> None:
    op.create_table(
        "team_storage",
        sa.Column("phase_id", sa.Text(), sa.ForeignKey("phases.id"), primary_key=True),
        sa.Column("team_id", sa.Text(), sa.ForeignKey("teams.id"), primary_key=True),
        sa.Column("uploads", sa.BigInteger(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
    )
    op.execute(
        """
        insert into team_storage (phase_id, team_id, uploads, size_bytes)
        select phase_id, team_id, count(*) - count(upload_deleted_at),
            sum(case when upload_deleted_at is null then size_bytes else 0 end)
        from submissions group by phase_id, team_id
        """
    )
    op.create_table(
        "metric_totals",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("counted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("totals", sa.JSON(), nullable=False),
    )
    included = sa.Column("changes_included", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("boards", included)
    op.add_column("rankings", sa.Column("change_count", sa.BigInteger()))
    for table, columns in _INDEXES:
        op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns)
