"""Pure functions over evaluations and labels."""
