"""The control-plane server."""
