"""Projects, environments and versions, and the pointers between them."""
