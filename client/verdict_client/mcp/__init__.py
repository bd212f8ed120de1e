"""Verdict for agents, over the Model Context Protocol.

`tools` says what can be asked, `server` answers it, and `stdio` and `http` carry that. No tool writes to a registry.
"""
