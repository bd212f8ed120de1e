"""The pages of studies: start one from an upload, read its plots, settle its close calls, and score briefs."""
