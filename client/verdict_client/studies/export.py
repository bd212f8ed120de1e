"""A study's tables as CSV."""

from collections.abc import Iterator, Sequence

from verdict_client.studies.keywords import WEAKNESSES
from verdict_client.studies.report import AdReport, KeywordReport
from verdict_client.studies.storage import Kind
from verdict_shared.csv_text import csv_line
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput

# The first is the default.
TABLES: dict[Kind, tuple[str, ...]] = {
    "ads": ("ads", "patterns", "playbook", "briefs"),
    "keywords": ("results", "keywords"),
}

_Rows = Iterator[Sequence[object]]


def csv_lines(report: AdReport | KeywordReport, table: str | None = None) -> Iterator[str]:
    names = TABLES[report.kind]
    if (table := table or names[0]) not in names:
        raise InvalidInput(f"A study of {report.kind} has no table {table[:100]!r}; {suggest(table, names)}")
    if isinstance(report, AdReport):
        return map(
            csv_line, {"ads": _ads, "patterns": _patterns, "playbook": _playbook, "briefs": _briefs}[table](report)
        )
    return map(csv_line, {"results": _results, "keywords": _keywords}[table](report))


def _ads(report: AdReport) -> _Rows:
    questions = list(dict.fromkeys(each.question for each in report.findings.patterns))
    yield (
        "line",
        "brand",
        "text",
        "headline",
        "link",
        "days",
        "variants",
        "stopped",
        "fate",
        *questions,
        "rated",
        "error",
    )
    for ad in report.findings.ads:
        given = ad.line, ad.brand, ad.text, ad.headline, ad.link, ad.days, ad.variants, ad.stopped
        yield *given, ad.fate, *map(ad.labels.get, questions), " ".join(ad.rated), ad.error


def _patterns(report: AdReport) -> _Rows:
    yield "question", "option", "counted", "survivors", "too_young", "rate", "low", "high", "category_rate", "standing"
    for each in report.findings.patterns:
        own, category = each.survival, report.findings.category
        counts = own.counted, own.survivors, own.too_young
        yield (
            each.question,
            each.option,
            *counts,
            own.rate,
            *(own.interval or (None, None)),
            category.rate,
            each.standing,
        )


def _playbook(report: AdReport) -> _Rows:
    yield "question", "option", "brands", "survivors", "brand_names"
    for play in report.findings.playbook or ():
        yield play.question, play.option, len(play.brands), play.survivors, ", ".join(play.brands)


def _briefs(report: AdReport) -> _Rows:
    yield "name", "brief", "outcome", "hook", "brand_fit", "survival", "claims_backed", "error"
    for each in report.briefs:
        yield (
            each.name,
            each.text,
            each.outcome,
            each.hook,
            each.brand_fit,
            each.survival,
            each.claims_backed,
            each.error,
        )


def _results(report: KeywordReport) -> _Rows:
    split = {each.case for each in report.findings.splits}
    about = (
        "line",
        "keyword",
        "country",
        "volume",
        "takeable",
        "position",
        "title",
        "link",
        "published",
        "domain_rating",
    )
    yield *about, "beatable", "why", "split", "rated", "error"
    for page in report.findings.keywords:
        for each in page.results:
            keyword = page.keyword, page.country, page.volume, page.takeable
            result = each.position, each.title, each.link, each.published, each.domain_rating
            why = ", ".join(WEAKNESSES[name].words for name in each.fails)
            yield each.line, *keyword, *result, each.beatable, why, each.case in split, " ".join(each.rated), each.error


def _keywords(report: KeywordReport) -> _Rows:
    yield "keyword", "country", "volume", "results", "beatable", "errors", "takeable"
    for page in report.findings.keywords:
        yield page.keyword, page.country, page.volume, len(page.results), page.beatable, page.errors, page.takeable
