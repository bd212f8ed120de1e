"""Publications. `PublicCase` is the only wire type that can carry an input, and holds only what an author names."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from msgspec import UNSET, Meta, Raw, UnsetType, field

from verdict_shared.names import PUBLICATION_ID_PATTERN
from verdict_shared.wire.base import Name, Page, Reason, Reply, Request, VersionId

MAX_PUBLICATION_BYTES = 5_000_000
MAX_CASES = 500
MAX_RUNS = 20
MAX_SPLIT_CHARS = 100

License = Literal["CC-BY-4.0", "CC-BY-SA-4.0", "CC0-1.0", "MIT", "Apache-2.0"]
LICENSES: tuple[License, ...] = get_args(License)
JudgeType = Literal["benchmark", "decision", "llm", "human"]
JUDGE_TYPES: tuple[JudgeType, ...] = get_args(JudgeType)
LabelSource = Literal["human", "ai_unreviewed", "ai_reviewed", "external", "unknown"]
Split = Annotated[str, Meta(min_length=1, max_length=MAX_SPLIT_CHARS)]

PublicationId = Annotated[str, Meta(pattern=PUBLICATION_ID_PATTERN)]
Count = Annotated[int, Meta(ge=0, le=10**12)]


class PublicInput(Request, frozen=True, kw_only=True):
    label: str | None = None
    tags: tuple[str, ...] = ()


class PublicText(PublicInput, frozen=True, kw_only=True, tag="text"):
    text: str


class PublicJson(PublicInput, frozen=True, kw_only=True, tag="json"):
    data: Any


class PublicUrl(PublicInput, frozen=True, kw_only=True, tag="url"):
    url: str
    screenshot: bool = False


class PublicVerdict(Request, frozen=True, kw_only=True):
    passed: bool


class PublicCase(Request, frozen=True, kw_only=True):
    """As a line of a cases file. No input can name a file."""

    id: Annotated[str, Meta(min_length=1, max_length=200)]
    inputs: Annotated[list[PublicText | PublicJson | PublicUrl], Meta(min_length=1)]
    expected: dict[str, str | float] = field(default_factory=dict)
    human: PublicVerdict | None = None
    label_source: LabelSource
    split: Split | None = None


class PublicTally(Request, frozen=True, kw_only=True):
    labelled: Count
    agreed: Count


class PublicRunNumbers(Request, frozen=True, kw_only=True):
    """A run's counts. There is no text here but the rubric's own criterion ids, and no hash of any case."""

    cases: Count
    failed: Count
    asked_human: Count
    criteria: dict[str, PublicTally]
    verdicts: PublicTally
    # Left out unless there are some, so that an earlier release still reads the rest.
    outcomes: PublicTally | UnsetType = UNSET
    examples: Count = 0
    label_sources: dict[LabelSource, Count]


class Parent(Request, frozen=True, kw_only=True):
    """The card that a rubric was copied from. `hub` is set when that is on another hub."""

    owner: Name
    slug: Name
    version_id: VersionId
    license: License
    hub: Annotated[str, Meta(max_length=300)] | None = None

    def is_card(self, owner: str, slug: str) -> bool:
        """Whether it is this card, on this hub."""
        return (self.owner, self.slug, self.hub) == (owner, slug, None)


class NewPublication(Request, frozen=True, kw_only=True):
    slug: Name
    license: License
    version_id: VersionId
    rubric: Raw
    cases: Annotated[list[PublicCase], Meta(max_length=MAX_CASES)] = field(default_factory=list)
    runs: Annotated[list[PublicRunNumbers], Meta(max_length=MAX_RUNS)] = field(default_factory=list)
    parent: Parent | None = None
    newest: bool = False  # moves a version that the card has had before to the top
    reason: Reason | None = None  # for the audit log, and never public


class ReportedAgreement(Reply, frozen=True, kw_only=True):
    """The share of labels that the judges agreed with, and its 95% Wilson interval."""

    labelled: int
    agreed: int
    share: float
    low: float
    high: float


class ReportedRun(Reply, frozen=True, kw_only=True):
    """The hub cannot recompute these numbers. An agreement is null, or left out, where nothing was labelled."""

    reported_by: Literal["author"]
    cases: int
    failed: int
    asked_human: int
    agreement: ReportedAgreement | None
    verdicts: ReportedAgreement | None
    outcomes: ReportedAgreement | UnsetType = UNSET
    criteria: dict[str, ReportedAgreement]
    label_sources: dict[LabelSource, int]
    # The cases that are also examples in the rubric, and so are left out of agreement.
    examples: int | UnsetType = UNSET


class Preview(Reply, frozen=True, kw_only=True):
    """All that becomes public, but for who published it and when. `rubric` is the frozen form, byte for byte."""

    slug: Name
    license: License
    version_id: VersionId
    rubric: Raw
    cases: Annotated[list[PublicCase], Meta(max_length=MAX_CASES)]
    runs: list[ReportedRun]
    parent: Parent | None


class Publication(Reply, frozen=True, kw_only=True):
    id: PublicationId
    owner: Name
    slug: Name
    version_id: VersionId
    published_at: datetime


class Published(Publication, frozen=True, kw_only=True):
    """`parent` is the one that the hub recorded. A hub from before 0.3.0 says neither that nor `isNewest`."""

    parent: Parent | None = None
    is_newest: bool | None = None


class CardVersion(Publication, frozen=True, kw_only=True):
    """All that stays public after a withdrawal. `license` is null for one that was withdrawn before 0.3.0."""

    license: License | None
    withdrawn_at: datetime | None
    taken_down: bool


class Fork(Publication, frozen=True, kw_only=True):
    """Another card's newest version. It is an exact copy if its `versionId` is its `parentVersionId`."""

    license: License
    parent_version_id: VersionId


class Card(Preview, frozen=True, kw_only=True):
    """One publication, with the others under its owner and slug. Lists are newest first.

    - `versions` are the live ones. `history` also has those that were withdrawn.
    - `previous` is the nearest earlier version that is live or, failing that, withdrawn.
    - `formerLicense` is another licence that this version had, before it was withdrawn and published again.
    - `parentOnHub` is the parent as it is now, if this hub has it.
    """

    id: PublicationId
    owner: Name
    published_at: datetime
    versions: list[Publication]
    history: list[CardVersion] = field(default_factory=list)
    previous: CardVersion | None = None
    former_license: License | None = None
    parent_on_hub: CardVersion | None = None
    forks: Page[Fork] = field(default_factory=lambda: Page(items=[]))


class Listing(Publication, frozen=True, kw_only=True):
    """A card's newest live publication, in brief. `cases` counts its public cases.

    The fields from `agreement` on are those of its largest run, as the author reports it. Both agreements are over what
    was decided. Of the `runCases`, `failed` had an error, `askedHuman` went to a person, and `undecided` did either.
    """

    name: str
    description: str | None
    license: License
    criteria: int
    cases: int
    judges: list[str]
    agreement: ReportedAgreement | None
    outcomes: ReportedAgreement | None = None
    run_cases: int | None = None
    failed: int | None = None
    asked_human: int | None = None
    undecided: int | None = None
