import re

import pytest
from jsonschema import Draft202012Validator

from tests.server.api_calls import Api, connect, ok, refused
from tests.server.protection_calls import account_key
from tests.server.routes import HEALTH, HUB_KEYED, HUB_OPEN, ROUTES, SIGN_IN, VERSION, seed_project

# Every field of a request to the registry. None holds a case, an input or an answer, and a new one must not either.
BODY_FIELDS = "instance sequence sdk revision digest overrides cause moreOverrides rollouts closed \
rollout mode percent limits maxErrors maxFlips maxShift \
sender steps rolloutId stable candidate shadow evaluations errors passed waits outcomes latency \
compared flipped toPass toFail toError fromError bothError outcomeFlips count dropped \
serverUrl expectedCandidateId expectedId expectedPolicy policy \
repository workflow githubEnvironment ref privatePullRequests repositoryId ownerId audience \
token service overlapSeconds name role project environments expiresAt changes reason gitCommit expectedEnvironmentId \
expectedRevision expectedVersionId versionId again login ticket org hubOnly override after minAgreement \
maxRegressions casesByName cases approvals run diff versions frozen url format environment kinds"
# A report's numbers are replies too, so an unknown field among them is dropped and not refused.
NUMBERS = "versionId casesHash ownJudges cases errors askedHuman answers verdicts agreed disagreed undecided models \
asked answered calls inputTokens base kind counts regressions pValue conclusion repeats changedVerdicts \
changedOutcomes head examples"
PARAMETERS = "Verdict-Check-In at trust_id subscription_id reason all \
project environment name version_id key_id member_id cursor limit prefix to versionId Idempotency-Key \
since until actor kind If-None-Match wait revision request_id state change base version"


@pytest.fixture(scope="module")
def document(sqlite_server):
    with connect(sqlite_server) as http:
        return ok(http.get("/openapi.json"))


@pytest.fixture(scope="module")
def operations(document):
    return {
        f"{method.upper()} {path}": each for path, item in document["paths"].items() for method, each in item.items()
    }


def within(document, node):
    """Every mapping in or under the node, following references."""
    if isinstance(node, dict):
        yield node
        if "$ref" in node:
            yield from within(document, document["components"]["schemas"][node["$ref"].rpartition("/")[2]])
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from within(document, child)


def validator(document, described, media_type):
    return Draft202012Validator(described["content"][media_type]["schema"] | {"components": document["components"]})


def test_the_tests_table_of_routes_is_complete_and_has_no_judging_route(operations):
    assert sorted(operations) == sorted([*map(str, ROUTES), *HEALTH, *SIGN_IN, *HUB_OPEN, *HUB_KEYED])
    assert not [route for route in operations if re.search("eval|judg|run|case|input", route)]


def test_only_the_health_routes_signing_in_and_the_hubs_cards_are_open(http, operations):
    keyless = {route for route, operation in operations.items() if not operation.get("security")}
    assert keyless == {*HEALTH, *SIGN_IN, *HUB_OPEN}
    assert {http.get(route.split()[1]).status_code for route in HEALTH} == {200}
    for route in HUB_KEYED:
        refused(http.request(*route.format(publication_id="pub_0").split()), 401, "not_signed_in")


def test_the_document_is_well_formed(document, operations):
    assert document["openapi"].startswith("3.1")
    assert len({each["operationId"] for each in operations.values()}) == len(operations)
    for route, operation in operations.items():
        declared = [each["name"] for each in operation.get("parameters", []) if each["in"] == "path"]
        assert sorted(declared) == sorted(re.findall(r"{(\w+)}", route))
        assert operation["description"]
        assert all(reply["description"] for reply in operation["responses"].values())
    inline = [node["schema"] for node in within(document, document["paths"]) if "schema" in node]
    for schema in [*inline, *document["components"]["schemas"].values()]:
        Draft202012Validator.check_schema(schema)


def test_every_field_is_camel_case(document):
    fields = {name for schema in document["components"]["schemas"].values() for name in schema["properties"]}
    assert "expectedRevision" in fields
    assert [name for name in fields if not re.fullmatch("[a-z][a-zA-Z]*", name)] == []


def test_no_request_to_the_registry_has_room_for_an_input(document, operations):
    operations = {str(route): operations[str(route)] for route in [*ROUTES, *SIGN_IN]}
    bodies = [each.get("requestBody") for route, each in operations.items() if route != f"PUT {VERSION}"]
    objects = [node for node in within(document, bodies) if "properties" in node]
    closed = [each for each in objects if each.get("additionalProperties") is False]
    assert {name for each in closed for name in each["properties"]} == set(BODY_FIELDS.split())
    assert {name for each in objects if each not in closed for name in each["properties"]} == set(NUMBERS.split())
    parameters = {each["name"] for operation in operations.values() for each in operation.get("parameters", [])}
    assert parameters == set(PARAMETERS.split())


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_real_bodies_and_replies_are_as_described(sqlite_server, document, operations, route):
    operation = operations[str(route)]
    if route.body:
        validator(document, operation["requestBody"], "application/json").validate(route.body)
    with connect(sqlite_server) as http:
        admin = Api(http, sqlite_server.new_org().admin_key).new_project(environments=["prod"])
        values, bob = seed_project(admin, route), account_key(sqlite_server, admin, "bob", "admin")
        first, repeated = route.send(bob, **values), route.send(bob, **values)
        replies = [first, repeated, route.send(admin, project="none"), route.send(Api(http, None))]
    assert first.is_success
    for reply in replies:
        described = operation["responses"][str(reply.status_code)]
        assert ("content" in described) == bool(reply.content)
        if reply.content:
            validator(document, described, reply.headers["Content-Type"]).validate(reply.json())
