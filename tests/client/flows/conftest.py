import pytest

from tests.client.flows.flows import picks_what_is_said, write_support


@pytest.fixture
def model(jev):
    return picks_what_is_said(jev)


@pytest.fixture
def support(verdict):
    """The flow's file, in the working folder."""
    return write_support()
