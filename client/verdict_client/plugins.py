"""What another package needs to add a decision provider or an input type. What `__all__` lists keeps working."""
