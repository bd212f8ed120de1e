"""Decision services behind HTTP: what they share, the two dialects, and a module for each service."""
