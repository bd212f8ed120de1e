"""What an author's machine and the hub both do with a publication."""
