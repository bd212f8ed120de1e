"""Requests to judges: sending one, trying it again, and pacing many."""
