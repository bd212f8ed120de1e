import pytest

from tests.server.api import Api, connect


@pytest.fixture
def http(server):
    """A connection to the shared server, which must log nothing during the test."""
    logged = len(server.log.read_text())
    with connect(server) as client:
        yield client
    assert server.log.read_text()[logged:] == ""


@pytest.fixture
def admin(server, http):
    """Alice, the admin of a new org that has the project `shop`, with the environments `prod` and `staging`."""
    return Api(http, server.new_org().admin_key).new_project()


@pytest.fixture
def stranger(server, http):
    """The admin of another org, which is empty."""
    return Api(http, server.new_org().admin_key)
