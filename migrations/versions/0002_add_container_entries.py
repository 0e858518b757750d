"""Add container entries."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("hidden", sa.Boolean(), nullable=False),
        sa.Column("variant", sa.Text(), nullable=False),
        sa.Column("inputs", sa.JSON(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("exit_status", sa.BigInteger(), nullable=False),
        sa.Column("killed_for", sa.Text(), nullable=True),
        sa.Column("output_sha256", sa.Text(), nullable=False),
        sa.Column("findings", sa.JSON(), nullable=False),
        sa.Column("output_findings", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submissions.id"], name=op.f("fk_runs_submission_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_submission_id"), "runs", ["submission_id"], unique=False)
    op.add_column(
        "evaluations",
        sa.Column("rehearsal", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column("submissions", sa.Column("image_reference", sa.Text(), nullable=True))
    op.add_column("submissions", sa.Column("image_id", sa.Text(), nullable=True))
    with op.batch_alter_table("uploads") as uploads:  # SQLite cannot add a foreign key in place
        uploads.add_column(sa.Column("phase_id", sa.Text(), nullable=True))
        uploads.add_column(sa.Column("length_bytes", sa.BigInteger(), nullable=True))
        uploads.add_column(
            sa.Column("offset_bytes", sa.BigInteger(), nullable=False, server_default="0")
        )
        uploads.add_column(sa.Column("sha256", sa.Text(), nullable=True))
        uploads.add_column(sa.Column("filename", sa.Text(), nullable=True))
        uploads.add_column(sa.Column("idempotency_key", sa.Text(), nullable=True))
        uploads.create_foreign_key(op.f("fk_uploads_phase_id"), "phases", ["phase_id"], ["id"])
