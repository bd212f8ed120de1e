"""Import rules that import-linter's contracts in pyproject.toml cannot express."""

import importlib

import grimp
import pytest

FEATURES = [
    "access",
    "authoring",
    "calibration",
    "diffs",
    "flows",
    "hub",
    "judging",
    "lint",
    "releases",
    "review",
    "runs",
    "studies",
    "versions",
]


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("verdict_client", cache_dir=None)


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_lists_exactly_the_modules_that_other_packages_use(imports, feature):
    package = f"verdict_client.{feature}"
    own = imports.find_descendants(package)
    used = {module for module in own if imports.find_modules_that_directly_import(module) - own}
    assert {f"{package}.{name}" for name in importlib.import_module(package).__all__} == used
