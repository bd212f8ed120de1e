"""Files of cases: JSON Lines, a JSON array, CSV or TSV."""
