"""Evally's protocol, under /api: a translation of its requests to those of /v1, and of the results back.

Start at `routes.py`. Nothing here judges or scores. Evally's callers read a reply's JSON and never its status, so:

- a judge's result is a 200 only if it is complete and has a verdict (`results.py`);
- every error from a judge's route also carries a verdict that stops the caller (`errors.py`);
- the three guards answer in the words that their callers test for, whatever their outcomes are (`guards.py`).
"""
