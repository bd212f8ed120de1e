"""Counts what each tenant and key uses, and holds them to their quotas and rates.

Start with `meter.py`, which a server puts around each request, tool call and queued job. It asks `admission.py`, which
reads `limits.py`, and it writes to `ledger.py`. Everything is in the tenant's own store. `report.py` reads it back.
"""
