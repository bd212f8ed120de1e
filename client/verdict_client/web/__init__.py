"""The two servers that run on the caller's machine: `watch` for people, and `serve` for programs."""
