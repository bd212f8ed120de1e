"""Which licence a copy must keep, and what a reader is told about a card's licence and parent."""

from collections.abc import Iterator

from verdict_shared.names import short_id
from verdict_shared.wire.hub import Card, License, Parent

# The rubrics that come with Verdict. Two people who publish one have not copied each other. Never remove an id.
BUILT_IN = {
    "rv_71ea5e2dfb376bb60b16b2d39f1a6b0e010fbc9f": "The starter rubric",
    "rv_033ff7d8cf151330e7052e1b8a18cc4711770e36": "The starter rubric, as Getting started changes it",
    "rv_ed0ac4e3f3dfed480b32c3ade4b9ea9bc3bd7386": "The template hallucination",
    "rv_22718074aa4c68f84c0e2464fadcb36debba705e": "The template prompt-injection",
    "rv_16129d1cb18637a909d4ca64a3be6462128614ec": "The template rag-answer",
    "rv_0e0699e74eac09da12455832eee33c9bd026207c": "The template reply-guard",
    "rv_524b3134f557f9f162d8e2590cbd9c28098ae2d6": "The template sentence-check",
    "rv_0f11ad795ab92cb620948fb80e871fad4fc3133a": "The template support-routing",
    "rv_4925a6cb872a8da0782003fec0a1c6bdd05865a5": "The template tool-call-firewall",
    "rv_699cf3ad5d7b31bbfc7c3552bd335e9b9490ecdc": "The template ad-anatomy",
    "rv_b45e53140abea5858ad4c38c8783a0f7064ae465": "The template ad-brief-scorer",
    "rv_0314f9298a13bf6aebdaf6c35bae9cef0abfb768": "The template serp-beatability",
    "rv_774226da105178c716ff9cdee3d44b59397ab454": "The template audience-reaction",
    "rv_7702bd667fb3f72278aaa74bfb44443012aaaec8": "The template research-fact-check",
    "rv_8ee36c9d9d8f5d00e1ccd075c639453041e5f711": "The template research-novelty",
    "rv_0feabbb7492ff364d144321ceaef10c15ffd801d": "The template research-routing",
    "rv_eb58b65ff631a05afbc2fb420586e85b6c907379": "The template research-screen",
    "rv_c0eaf775ea0650139a6d39499fbaebabae54a14d": "The template agent-firewall",
    "rv_1072c87478217adb4f1396ddcc276cdede145d47": "The template draft-sentence-check",
    "rv_acf42a5537ec16874782f416a486bc9c1efd99d7": "The template hallucination-detector",
    "rv_1fc737d94c831a35679c7209566a6c3614dfd183": "The template llm-reply-guard",
    "rv_5963ccc29cad193d874e61f5e244278df0a8b8e1": "The template prompt-injection-guard",
    "rv_d92f4070c0d2e6a1330c8d0334c6fed5efd58ec0": "The example reply",
    "rv_bbc78f4e27cb361b8acb2ee4210dc39f8b4ce3b5": "The example grant-screen",
    "rv_b860699b10a5d9ec5e1ea4b6e83af24fb1d2e5c2": "The example pull-request",
    "rv_549e14956fc645ce0601c7570731b5b2e33fb682": "The example rag-answer",
    "rv_52fb01066c9a4c3ff4cb4d0bd4fa9ec1b0a8fb67": "The example support-reply",
    "rv_f4bb1426ba98671e481ab248e3cc5f3319ae07d0": "The example support-routing",
}


def license_problem(parent: Parent, version_id: str, license: License) -> str | None:
    """Why nobody but the parent's owner may publish this version under `license`, if that is so."""
    if parent.license in (license, "CC0-1.0") or parent.version_id in BUILT_IN:
        return None
    card = f"hub:{parent.owner}/{parent.slug}"
    if parent.version_id == version_id:
        return f"This is an exact copy of {card}, so it must keep that card's licence, {parent.license}."
    if parent.license == "CC-BY-SA-4.0":
        return f"This is based on {card}, which is under {parent.license}. That asks copies to keep that licence."
    return None


def license_notices(card: Card) -> Iterator[str]:
    """Sentences that say where a card's licence is not the one that a reader may expect."""
    parent, previous, others = card.parent, card.previous, []
    if parent and parent.license != card.license and not parent.is_card(card.owner, card.slug):
        others.append(f"its parent {parent.owner}/{parent.slug} is under {parent.license}")
    if previous and previous.license not in (None, card.license):
        others.append(f"the earlier version {short_id(previous.version_id)} is under {previous.license}")
    if others:
        yield f"The licence changed: this is under {card.license}, but {' and '.join(others)}."
    # The hub refuses these, but may hold some from before it did.
    if parent and parent.owner != card.owner and (problem := license_problem(parent, card.version_id, card.license)):
        yield f"{problem} Do not rely on {card.license}."
    if card.former_license:
        yield f"This version was under {card.former_license} until it was withdrawn and published again."
