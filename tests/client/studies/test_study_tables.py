"""Tables as tools and spreadsheets export them."""

import json
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from tests.client.studies.known_tables import write_table
from verdict_client.studies.dates import DateReader
from verdict_client.studies.kinds import read_table
from verdict_client.studies.numbers import NumberReader
from verdict_client.studies.tables import TableSource
from verdict_shared.errors import InvalidInput, TooLarge

pytestmark = pytest.mark.usefixtures("verdict")


def read(kind, rows, **options):
    path = rows if isinstance(rows, Path) else write_table(Path("table.csv"), rows)
    return read_table(kind, TableSource(path, as_of=date(2026, 6, 30), **options)).table


def refusal(kind, rows):
    with pytest.raises(InvalidInput) as refused:
        read(kind, rows)
    return "\n".join(map(str, refused.value.problems))


@pytest.mark.parametrize(
    "text",
    [
        "1200",
        "1,200",
        "1.200",
        "1 200",
        "1\u202f200",
        "1'200",
        "1.2K",
        "1,2k",
        "1.2 K",
        "1200.0",
        "1,200.00",
        "1.200,00",
        "1.2K \u2013 10K",
        "1,200+",
        "0.0012M",
        "1.20E+03",
        "\uff11\uff12\uff10\uff10",
    ],
)
def test_a_count_is_read_however_it_is_written(text):
    assert NumberReader([text]).count(text) == 1200


def test_a_dot_before_three_zeros_needs_the_rest_of_its_column():
    assert NumberReader(["12.000", "1.300"]).count("12.000") == 12000
    with pytest.raises(ValueError, match="could be 12000 or 12;"):
        NumberReader(["12.000", "1300.000"]).count("12.000")


@pytest.mark.parametrize("text", ["-5", "many", "1,2,3", "12%", "1e9", "3 months", "2026-03-25", "9" * 70])
def test_what_is_no_count_is_refused(text):
    with pytest.raises(ValueError, match="is not a number"):
        NumberReader([text]).count(text)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-25",
        "2026-03-25T23:10:00+0000",
        "2026/3/25",
        "20260325",
        "25/03/2026",
        "3/25/26",
        "3/25/2026 4:05 PM",
        "25.03.2026",
        "25-Mar-26",
        "March 25th, 2026",
        "Wed, 25 Mar 2026 10:00:00 GMT",
        "Started running on Mar 25, 2026",
        "1774432800",
        "1774432800000",
        "46106",
    ],
)
def test_a_date_is_read_however_it_is_written(text):
    assert DateReader([text], None).read(text) == date(2026, 3, 25)


def test_an_ambiguous_date_is_refused_by_name_unless_the_table_or_the_user_settles_it():
    rows = [("Ad text", "Start date"), ("One", "03/04/2026")]

    assert "table.csv:2" in (message := refusal("ads", rows))
    assert all(part in message for part in ("Start date", "'03/04/2026' could be 3 April or 4 March", "--date-order"))
    assert read("ads", rows, date_order="dmy").ads[0].days == 88
    assert read("ads", [*rows, ("Two", "03/25/2026")]).ads[0].days == 118
    assert "could be" in refusal("ads", [*rows, ("Two", "03/25/2026"), ("Three", "25/03/2026")])


@pytest.mark.parametrize(
    ("cells", "days", "stopped"),
    [
        ({"Days Running": "45 days"}, 45, False),
        ({"days": "45", "Status": "Paused"}, 45, True),
        ({"start": "2026-06-01", "end": "2026-06-11"}, 10, True),
        ({"start": "2026-06-01", "end": "2026-06-11", "is_active": "TRUE"}, 10, False),
        ({"start": "2026-06-01", "end": "2026-12-31"}, 29, False),
        ({"start": "2026-06-01", "end": "Ongoing"}, 29, False),
        ({"start": "2026-06-01", "end": "-", "days": ""}, 29, False),
        ({"First seen": "2026-06-01", "Last seen (UTC)": "2026-06-11"}, 10, False),
    ],
)
def test_an_ads_days_and_whether_it_stopped(cells, days, stopped):
    [ad] = read("ads", [("text", *cells), ("An ad", *cells.values())]).ads

    assert (ad.days, ad.stopped) == (days, stopped)


def test_an_ad_that_was_last_seen_long_before_the_others_has_stopped():
    rows = [("text", "days", "last seen"), ("A", 5, "2026-06-20"), ("B", 5, "2026-06-13"), ("C", 5, "2026-06-12")]

    assert [ad.stopped for ad in read("ads", rows).ads] == [False, False, True]


def test_one_brand_is_not_two_for_being_spelled_two_ways():
    rows = [("text", "days", "brand"), ("A", 5, "Caf\u00e9 Fern"), ("B", 5, "CAFE\u0301\u00a0FERN")]

    assert {ad.brand for ad in read("ads", rows).ads} == {"Caf\u00e9 Fern"}


def test_every_bad_row_is_named_at_once():
    rows = [
        ("text", "start", "end", "status"),
        ("", "2026-01-01", "", ""),
        ("A", "", "", ""),
        ("B", "2026-07-01", "", ""),
        ("C", "2026-02-01", "2026-01-01", ""),
        ("D", "2026-02-01", "", "inactive"),
        ("E", "2026-02-30", "", ""),
        ("F", "2026-02-01", "", "perhaps"),
    ]

    assert [line.split(":")[1] for line in refusal("ads", rows).splitlines()] == list("2345678")


def test_a_missing_column_is_named_and_can_be_given():
    rows = [("Wording", "Lifetime"), ("An ad", 45)]

    assert "--column text=HEADER" in refusal("ads", rows)
    assert read("ads", rows, named={"text": "wording", "days": "Lifetime"}).ads[0].days == 45


def test_an_ad_librarys_json_and_a_workbook_give_the_same_ad():
    record = {"page_name": "Brook", "ad_creative_bodies": ["Warm feet", "Card two"], "collation_count": 3}
    Path("ads.json").write_text(json.dumps([record | {"ad_delivery_start_time": "2026-06-01"}] * 2))
    book = openpyxl.Workbook()
    for row in [
        ["June's ads"],
        [],
        ["BRAND", "Ad Copy", "Launch date", "Variants"],
        ["Brook", "Warm feet", date(2026, 6, 1), 3],
    ]:
        book.active.append(row)
    book.save("ads.xlsx")

    for name in ("ads.json", "ads.xlsx"):
        assert [(ad.brand, ad.text, ad.days, ad.variants) for ad in read("ads", Path(name)).ads] == [
            ("Brook", "Warm feet", 29, 3)
        ]


def test_page_one_leaves_out_site_links_and_boxes_and_keeps_countries_apart():
    rows = [
        ("Keyword", "Country", "Pos.", "Title", "URL", "DR", "Volume (monthly)", "Published"),
        ("socks", "us", 1, "First", "a.example", 71, "n/a", "Mar 5, 2024"),
        ("socks", "us", 1, "Its site link", "a.example/more", "", "1.2K", ""),
        ("socks", "us", 2, "People also ask", "", "", "", ""),
        ("Socks", "US", 3, "Third", "b.example", "-", "", "2 years ago"),
        ("socks", "gb", 1, "First there", "c.example", "4,5", "<10", ""),
    ]

    there, here = read("keywords", rows).keywords

    assert [(each.position, each.domain_rating, each.published) for each in there.results] == [
        (1, 71, "2024-03-05"),
        (3, None, "2 years ago"),
    ]
    assert (there.volume, here.volume, here.results[0].domain_rating) == (1200, 0, 4.5)


def test_the_limit_is_2000_ads():
    rows = [("text", "days"), *((f"Ad {number}", 5) for number in range(2001))]

    assert len(read("ads", rows[:-1]).ads) == 2000
    with pytest.raises(TooLarge, match="more than 2,000 ads"):
        read("ads", rows)


def test_the_limit_counts_only_the_top_ten():
    rows = [("keyword", "title", "link"), *((f"k{at // 12}", "Title", f"example.com/{at}") for at in range(2401))]

    assert [len(each.results) for each in read("keywords", rows[:-1]).keywords] == [10] * 200
    with pytest.raises(TooLarge, match="more than 2,000 results"):
        read("keywords", rows)
