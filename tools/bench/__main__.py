"""`make bench`: every figure in docs/performance.md. Name benchmarks to run only those."""

import importlib
import sys

BENCHMARKS = [
    "startup",
    "hub",
    "fetch",
    "sdk",
    "evaluate",
    "metering",
    "fanout",
    "check_ins",
    "fleet",
    "many_names",
    "history",
    "console",
    "audit_export",
    "notifications",
    "guard",
    "rollout_counts",
    "pooler",
    "memory",
    "runs",
    "studies",
    "promptfoo",
    "transport",
    "diff",
    "noise",
    "watch",
    "projects",
    "examples",
    "local",
    "learning",
    "examples",
]

missed = [
    figure
    for name in sys.argv[1:] or BENCHMARKS
    for figure in importlib.import_module(f"tools.bench.{name}").measure()
    if not figure.report()
]
sys.exit(f"{len(missed)} missed" if missed else 0)
