"""Reports, protected environments and requests for approval."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("environments", sa.Column("policy", sa.Text()))
    # Adding a column rewrites no row, so the triggers that guard history have nothing to refuse.
    op.add_column("events", sa.Column("override", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("events", sa.Column("request_id", sa.Text()))
    op.add_column("events", sa.Column("approvers", sa.Text(), nullable=False, server_default="[]"))
    op.add_column("events", sa.Column("policy", sa.Text()))
    op.add_column("receipts", sa.Column("request_id", sa.Text()))
    op.create_table(
        "reports",
        sa.Column("id", ID, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("version_id", sa.Text(), nullable=False),
        sa.Column("cases_hash", sa.Text(), nullable=False),
        sa.Column("own_judges", sa.Boolean(), nullable=False),
        sa.Column("base_version_id", sa.Text()),
        sa.Column("base_cases_hash", sa.Text()),
        sa.Column("base_own_judges", sa.Boolean()),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("diff", sa.Text()),
        sa.Column("git_commit", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.public_id"], name="fk_reports_key_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_reports_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reports"),
        sa.UniqueConstraint("public_id", name="uq_reports_public_id"),
    )
    op.create_index("ix_reports_project_id_id", "reports", ["project_id", "id"])
    op.create_index("ix_reports_project_id_version_id_id", "reports", ["project_id", "version_id", "id"])
    op.create_table(
        "requests",
        sa.Column("id", ID, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("environment_id", ID, nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("promotion", sa.Text(), nullable=False),
        sa.Column("moves", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("account", sa.Text()),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("approvals_needed", sa.Integer(), nullable=False),
        sa.Column("approvals", sa.Text(), nullable=False),
        sa.Column("ending", sa.Text()),
        sa.ForeignKeyConstraint(["environment_id"], ["environments.id"], name="fk_requests_environment_id"),
        sa.ForeignKeyConstraint(["key_id"], ["keys.public_id"], name="fk_requests_key_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_requests_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_requests"),
        sa.UniqueConstraint("public_id", name="uq_requests_public_id"),
    )
    op.create_index("ix_requests_project_id_id", "requests", ["project_id", "id"])
    op.create_index("ix_requests_project_id_state_id", "requests", ["project_id", "state", "id"])
