"""What the hub does, with no HTTP in it."""
