"""What an attempt does for each kind of job, and the arguments that are stored for it."""
