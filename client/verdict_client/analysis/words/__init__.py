"""Results in words, so that a terminal and a page say the same. Each front escapes them in its own way."""
