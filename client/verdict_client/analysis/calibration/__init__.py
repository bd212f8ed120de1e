"""Whether a decision model's confidence can be trusted. A `Sample` goes in, and a `Calibration` comes out."""
