"""What the registry does, with no HTTP in it. Only `pointers.move_pointers` moves a pointer."""
