"""The rubric format: its schema, reading and validation, the frozen form and version ids."""
