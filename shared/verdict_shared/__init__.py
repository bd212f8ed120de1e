"""What the client and the server must agree on. Nothing here does I/O."""
