"""Delivery, with no HTTP in it."""
