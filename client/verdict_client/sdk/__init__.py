"""Verdict and AsyncVerdict, and the environments that they hold."""
