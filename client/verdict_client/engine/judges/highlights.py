"""A criterion's `evidence`: a second question in the same request, which offers the sentences of one field."""

import math
import string
from collections.abc import Sequence

from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.inputs.sentences import sentences_of
from verdict_client.engine.providers.protocol import Option
from verdict_client.engine.scoring.distributions import renormalised
from verdict_client.engine.scoring.scales import denoised
from verdict_client.records import Answer, Highlight
from verdict_shared.rubric.limits import MAX_OPTIONS

_MARKS = string.punctuation + " \t"


def sentences_on_offer(evidence: Evidence, field: str, language: str | None) -> tuple[Option, ...]:
    """Where there are more than one question can offer, neighbours are joined, so that none is left out."""
    text = "\n".join(exhibit.text for exhibit in evidence.exhibits if exhibit.label == field)
    # Twins would split their probability, and marks alone, such as `---`, show nothing.
    sentences = [each for each in dict.fromkeys(sentences_of(text, language)) if each.strip(_MARKS)]
    size = math.ceil(len(sentences) / MAX_OPTIONS) or 1
    passages = (" ".join(sentences[start : start + size]) for start in range(0, len(sentences), size))
    return tuple(Option(f"s{number}", passage) for number, passage in enumerate(passages, start=1))


def highlight_of(field: str, options: Sequence[Option], answer: Answer | None) -> Highlight | None:
    """There is no `answer` where there was nothing to choose between."""
    if answer is None:
        return Highlight(field=field, sentence=options[0].description, probability=1.0) if options else None
    if not answer.probabilities:
        return Highlight(field=field, error=answer.fault.message if answer.fault else None)
    shares = renormalised(answer.probabilities)
    best = shares.index(max(shares))
    return Highlight(field=field, sentence=options[best].description, probability=denoised(shares[best]))
