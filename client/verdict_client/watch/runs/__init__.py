"""A run's pages, and the comparison of two runs. Start at `routes`."""
