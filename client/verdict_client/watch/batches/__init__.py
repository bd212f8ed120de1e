"""The pages of batches: upload a table, match its columns, see the cost, and follow the run."""
