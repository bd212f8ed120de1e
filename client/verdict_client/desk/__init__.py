"""What a caller from outside this process may ask of it. `verdict serve` and `verdict mcp` are both fronts on this."""
