"""A study in words, for the terminal and for its page."""

from collections import Counter
from collections.abc import Sequence

from verdict_client.records.usage import describe_usage
from verdict_client.studies.ads import AdFindings, Survival
from verdict_client.studies.briefs import TOP_SCORE, ScoredBrief
from verdict_client.studies.keywords import WEAKNESSES, KeywordFindings, PageOne, StudiedResult
from verdict_client.studies.kinds import KINDS
from verdict_client.studies.report import AdReport, KeywordReport
from verdict_client.studies.storage import StudyHeading
from verdict_shared.formatting import Output, Table, counted, excerpt, percent
from verdict_shared.terminal import escape_line

# The most rows of one list in a terminal. The page, the export and --json have all.
_SHOWN = 10

QUESTION_NAMES = {"awareness": "awareness stage", "cta": "call to action"}
BRIEF_OUTCOMES = {"ready": "ready", "rework": "needs work", "unbacked": "unbacked claim", "review": "in doubt"}


def question_name(question: str) -> str:
    return QUESTION_NAMES.get(question, question)


def interval(survival: Survival) -> str | None:
    return survival.interval and " to ".join(map(percent, survival.interval))


def survival_sentence(findings: AdFindings) -> str:
    category, days = findings.category, counted(findings.survivor_days, "day")
    if category.rate is None:
        return f"No judged ad is old enough to tell whether it lasts {days}."
    ads = counted(category.counted, "ad")
    return (
        f"{category.survivors:,} of {ads} lasted {days} or more: {percent(category.rate)} "
        f"(95% interval {interval(category)})."
    )


def left_out_sentences(findings: AdFindings) -> list[str]:
    young, errors = findings.category.too_young, findings.errors
    sentences = [f"Too young to tell, and left out: {counted(young, 'ad')}."] * bool(young)
    sentences += [f"Left out after an error: {counted(errors, 'ad')}."] * bool(errors)
    if findings.mostly_live:
        sentences.append("Few ads in the table have stopped, so new ads count against their patterns.")
    return sentences


def weaknesses_of(page: PageOne) -> list[tuple[str, int]]:
    """Each in words, with the number of results that have it."""
    return Counter(WEAKNESSES[name].words for result in page.results for name in result.fails).most_common()


def study_output(report: AdReport | KeywordReport) -> Output:
    yield escape_line(f"{report.name}, {report.id}, {report.run_id}")
    yield f"This command: {describe_usage(report.new_usage) if report.new_usage.calls else 'no calls'}"
    yield from _ad_output(report) if isinstance(report, AdReport) else _keyword_output(report, report.findings)
    yield f"\n`verdict watch` has the plots, at /studies/{report.id}."


def studies_output(studies: Sequence[StudyHeading]) -> Output:
    if not studies:
        yield "There are no studies yet. `verdict study ads FILE` or `verdict study keywords FILE` makes one."
        return
    yield Table(
        ["Study", "File", "Of", "Made"],
        (
            [each.id, each.name, counted(each.rows, KINDS[each.kind].row), each.created_at.astimezone().date()]
            for each in studies
        ),
    )


def _section(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]], limit: int = _SHOWN) -> Output:
    if rows:
        yield f"\n{title}"
        yield Table(headings, rows[:limit])
    if len(rows) > limit:
        yield f"and {len(rows) - limit:,} more"


def _ad_output(report: AdReport) -> Output:
    findings = report.findings
    as_of = f", as of {report.as_of}" if report.as_of else ""
    variants = sum(ad.variants for ad in findings.ads)
    yield f"\n{counted(len(findings.ads), 'ad')} in {counted(variants, 'variant')}{as_of}"
    yield survival_sentence(findings)
    yield from left_out_sentences(findings)
    patterns = [
        [
            each.question,
            each.option,
            f"{own.survivors:,} of {own.counted:,}",
            percent(own.rate),
            interval(own),
            each.standing,
        ]
        for each in findings.patterns
        if (own := each.survival).rate is not None
    ]
    headings = ["Question", "Pattern", "Survivors", "Rate", "95% interval", "Against the category"]
    yield from _section("Survival by pattern", headings, patterns, len(patterns))
    plays = [[each.question, each.option, excerpt(", ".join(each.brands))] for each in findings.playbook or ()]
    yield from _section("Playbook", ["Question", "Pattern", "Brands with a survivor"], plays)
    if not plays:
        why = "the table names no brands" if findings.playbook is None else "no two brands share a lasting pattern"
        yield f"\nThere is no playbook, since {why}."
    lines = [[f"{each.days:,}", each.brand, excerpt(each.text, 80)] for each in findings.opening_lines]
    yield from _section("Survivors' opening lines", ["Days", "Brand", "Opening line"], lines)
    flips = [
        [each.case, each.question, " or ".join(f"{name} {percent(share)}" for name, share in each.options.items())]
        for each in findings.coin_flips
        if not each.rating
    ]
    yield from _section("Coin flips for a person to check", ["Case", "Question", "Options"], flips)
    yield from _rate_hint(report.run_id, "OPTION") if flips else ()
    headings = ["Brief", "Outcome", "Hook", "Brand fit", "Survival odds", "Claims backed"]
    briefs = list(map(_brief_row, report.briefs))
    yield from _section(f"Briefs, scored out of {TOP_SCORE}", headings, briefs, len(briefs))


def _brief_row(brief: ScoredBrief) -> list[object]:
    if brief.claims_backed is None:
        return [brief.name, "error", None, None, None, None]
    scores = (f"{score:.1f}" for score in (brief.hook, brief.brand_fit, brief.survival))
    return [brief.name, BRIEF_OUTCOMES.get(brief.outcome or ""), *scores, percent(brief.claims_backed)]


def _keyword_output(report: KeywordReport, findings: KeywordFindings) -> Output:
    yield (
        f"\nTakeable, with {findings.bar} or more beatable results on page one: "
        f"{len(findings.takeable):,} of {counted(len(findings.keywords), 'keyword')}"
    )
    if findings.first:
        results = [[each.position, excerpt(each.title), _why(each)] for each in findings.keywords[0].results]
        yield from _section(escape_line(f"Go after first: {findings.first}"), ["#", "Result", "Beatable"], results)
    pages = [
        [
            excerpt(page.name),
            None if page.volume is None else f"{page.volume:,}",
            f"{page.beatable} of {len(page.results)}" + f" ({counted(page.errors, 'error')})" * bool(page.errors),
            {True: "yes", False: "no", None: "unknown"}[page.takeable],
            ", ".join(f"{words} {count}" for words, count in weaknesses_of(page)) or None,
        ]
        for page in findings.keywords
    ]
    yield from _section("Keywords", ["Keyword", "Volume", "Beatable", "Takeable", "Why"], pages, len(pages))
    splits = [
        [each.case, excerpt(each.keyword), each.position, each.question, percent(each.probability)]
        for each in findings.splits
        if not each.rating
    ]
    yield from _section("Results that the model was split on", ["Case", "Keyword", "#", "Question", "Yes"], splits)
    yield from _rate_hint(report.run_id, "yes|no") if splits else ()


def _why(result: StudiedResult) -> str:
    return "error" if result.error else ", ".join(WEAKNESSES[name].words for name in result.fails) or "no"


def _rate_hint(run_id: str, label: str) -> Output:
    yield f"To settle one: verdict rate {run_id} QUESTION {label} --case CASE --rater YOU"
