"""Orgs, accounts, keys and the registry."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)
LIVE = sa.text("deleted_at IS NULL")
CURRENT = sa.text("ended_at IS NULL")


def upgrade() -> None:
    op.create_table(
        "orgs",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_orgs"),
        sa.UniqueConstraint("name", name="uq_orgs_name"),
    )
    op.create_table(
        "accounts",
        sa.Column("id", ID, nullable=False),
        sa.Column("handle", sa.Text(), nullable=False),
        sa.Column("github_host", sa.Text()),
        sa.Column("github_id", sa.BigInteger()),
        sa.Column("login", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_accounts"),
        sa.UniqueConstraint("handle", name="uq_accounts_handle"),
        sa.UniqueConstraint("github_host", "github_id", name="uq_accounts_github_host_github_id"),
        sa.UniqueConstraint("login", name="uq_accounts_login"),
    )
    op.create_table(
        "members",
        sa.Column("id", ID, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("org_id", ID, nullable=False),
        sa.Column("account_id", ID),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("project", sa.Text()),
        sa.Column("environments", sa.JSON(none_as_null=True)),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_members_account_id"),
        sa.ForeignKeyConstraint(["org_id"], ["orgs.id"], name="fk_members_org_id"),
        sa.PrimaryKeyConstraint("id", name="pk_members"),
        sa.UniqueConstraint("public_id", name="uq_members_public_id"),
    )
    op.create_index("ix_members_login", "members", ["login"])
    op.create_index("ix_members_org_id", "members", ["org_id"])
    op.create_index(
        "uq_members_current_account",
        "members",
        ["account_id", "org_id"],
        unique=True,
        sqlite_where=CURRENT,
        postgresql_where=CURRENT,
    )
    op.create_table(
        "sign_ins",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("device_code", sa.Text()),
        sa.Column("interval", sa.Double(), nullable=False),
        sa.Column("next_poll_at", MOMENT, nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("account_id", ID),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_sign_ins_account_id"),
        sa.PrimaryKeyConstraint("hash", name="pk_sign_ins"),
    )
    op.create_index("ix_sign_ins_expires_at", "sign_ins", ["expires_at"])
    op.create_table(
        "keys",
        sa.Column("id", ID, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("org_id", ID),
        sa.Column("member_id", ID),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text()),
        sa.Column("project", sa.Text()),
        sa.Column("environments", sa.JSON(none_as_null=True)),
        sa.Column("handle", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT),
        sa.Column("revoked_at", MOMENT),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name="fk_keys_member_id"),
        sa.ForeignKeyConstraint(["org_id"], ["orgs.id"], name="fk_keys_org_id"),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("hash", name="uq_keys_hash"),
        sa.UniqueConstraint("public_id", name="uq_keys_public_id"),
    )
    op.create_index("ix_keys_org_id", "keys", ["org_id"])
    op.create_table(
        "projects",
        sa.Column("id", ID, nullable=False),
        sa.Column("org_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("deleted_at", MOMENT),
        sa.ForeignKeyConstraint(["org_id"], ["orgs.id"], name="fk_projects_org_id"),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
    )
    op.create_index(
        "uq_projects_live_name", "projects", ["org_id", "name"], unique=True, sqlite_where=LIVE, postgresql_where=LIVE
    )
    op.create_table(
        "environments",
        sa.Column("id", ID, nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("deleted_at", MOMENT),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_environments_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_environments"),
    )
    op.create_index(
        "uq_environments_live_name",
        "environments",
        ["project_id", "name"],
        unique=True,
        sqlite_where=LIVE,
        postgresql_where=LIVE,
    )
    op.create_table(
        "receipts",
        sa.Column("project_id", ID, nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("moved", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.public_id"], name="fk_receipts_key_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_receipts_project_id"),
        sa.PrimaryKeyConstraint("project_id", "key_id", "idempotency_key", name="pk_receipts"),
    )
    op.create_table(
        "versions",
        sa.Column("project_id", ID, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("frozen", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_versions_project_id"),
        sa.PrimaryKeyConstraint("project_id", "id", name="pk_versions"),
    )
    op.create_table(
        "events",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("environment_id", ID, nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("from_version_id", sa.Text()),
        sa.Column("to_version_id", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("git_commit", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["environment_id"], ["environments.id"], name="fk_events_environment_id"),
        sa.ForeignKeyConstraint(["key_id"], ["keys.public_id"], name="fk_events_key_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_events_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_project_id_environment_id", "events", ["project_id", "environment", "id"])
    op.create_index("ix_events_project_id_environment_name_id", "events", ["project_id", "environment", "name", "id"])
    op.create_index("ix_events_project_id_id", "events", ["project_id", "id"])
    op.create_index("ix_events_project_id_name_id", "events", ["project_id", "name", "id"])
    op.create_index("ix_events_project_id_revision", "events", ["project_id", "revision"])
    op.create_table(
        "pointers",
        sa.Column("environment_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Text()),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["environment_id"], ["environments.id"], name="fk_pointers_environment_id"),
        sa.PrimaryKeyConstraint("environment_id", "name", name="pk_pointers"),
    )
    op.create_table(
        "rolled_back",
        sa.Column("environment_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["environment_id"], ["environments.id"], name="fk_rolled_back_environment_id"),
        sa.PrimaryKeyConstraint("environment_id", "name", "version_id", name="pk_rolled_back"),
    )
    op.create_table(
        "stack_entries",
        sa.Column("environment_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("version_id", sa.Text()),
        sa.Column("introduced", sa.Boolean(), nullable=False),
        sa.Column("outstanding", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["environment_id"], ["environments.id"], name="fk_stack_entries_environment_id"),
        sa.PrimaryKeyConstraint("environment_id", "name", "revision", name="pk_stack_entries"),
    )
    op.create_index(
        "ix_stack_entries_environment_id_outstanding_revision",
        "stack_entries",
        ["environment_id", "outstanding", "revision"],
    )
    op.create_table(
        "uploads",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "version_id"],
            ["versions.project_id", "versions.id"],
            name="fk_uploads_project_id_version_id",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
        sa.UniqueConstraint("project_id", "version_id", "name", name="uq_uploads_project_id_version_id_name"),
    )
    op.create_index("ix_uploads_project_id_name_id", "uploads", ["project_id", "name", "id"])

    _make_history_permanent()


def _make_history_permanent() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for name, occasion in {
            "update": "UPDATE ON events",
            "delete": "DELETE ON events",
            # REPLACE deletes a row without firing the delete trigger.
            "replace": "INSERT ON events WHEN NEW.id IN (SELECT id FROM events)",
        }.items():
            op.execute(
                f"CREATE TRIGGER events_no_{name} BEFORE {occasion} "
                "BEGIN SELECT RAISE(ABORT, 'history is never rewritten'); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE EXCEPTION 'history is never rewritten'; END $$"
        )
        op.execute(
            "CREATE TRIGGER events_no_rewrite BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
            "EXECUTE FUNCTION refuse_rewrite()"
        )
