"""The hub's routes: JSON for anyone, JSON for authors, and pages."""
