"""A file for each thing that a user does. Operations return records; they never print or prompt."""
