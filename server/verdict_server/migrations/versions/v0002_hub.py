"""The hub."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)
LIVE = sa.text("withdrawn_at IS NULL")


def upgrade() -> None:
    op.create_table(
        "publications",
        sa.Column("id", ID, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Text(), nullable=False),
        sa.Column("published_at", MOMENT, nullable=False),
        sa.Column("withdrawn_at", MOMENT),
        sa.Column("taken_down", sa.Boolean(), nullable=False),
        sa.Column("preview", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["owner"], ["accounts.handle"], name="fk_publications_owner"),
        sa.PrimaryKeyConstraint("id", name="pk_publications"),
        sa.UniqueConstraint("public_id", name="uq_publications_public_id"),
    )
    op.create_index("ix_publications_owner_slug_id", "publications", ["owner", "slug", "id"])
    op.create_index(
        "uq_publications_live_version",
        "publications",
        ["owner", "slug", "version_id"],
        unique=True,
        sqlite_where=LIVE,
        postgresql_where=LIVE,
    )
    op.create_table(
        "listings",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("license", sa.Text(), nullable=False),
        sa.Column("judges", sa.Text(), nullable=False),
        sa.Column("has_cases", sa.Boolean(), nullable=False),
        sa.Column("listing", sa.LargeBinary(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["publications.id"], name="fk_listings_id"),
        sa.PrimaryKeyConstraint("id", name="pk_listings"),
        sa.UniqueConstraint("owner", "slug", name="uq_listings_owner_slug"),
    )
    op.create_index("ix_listings_license_id", "listings", ["license", "id"])
    op.create_index("ix_listings_owner_id", "listings", ["owner", "id"])
