import pytest

from tests.client.studies.known_tables import ADS, RESULTS, answer_as_marked, write_table


@pytest.fixture
def model(jev, verdict):
    """The known tables are in ads.csv and results.csv."""
    write_table("ads.csv", ADS)
    write_table("results.csv", RESULTS)
    answer_as_marked(jev)
    return jev
