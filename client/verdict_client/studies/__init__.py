"""`verdict study`: a run of a template over a table of ads or search results, and arithmetic on its answers.

`ad_table` and `keyword_table` read the file, `judging` makes the run, and `ads` and `keywords` do the arithmetic. Only
the rows are stored: `report.load_report` works the figures out each time, so another bar or a rating costs no call.
"""

# The modules that other packages may use.
__all__ = [
    "ads",
    "answers",
    "briefs",
    "dates",
    "export",
    "judging",
    "keyword_table",
    "keywords",
    "kinds",
    "report",
    "rows",
    "storage",
    "study_text",
    "tables",
    "uploaded",
]
