"""What a command would ask and pay, worked out with no call and no key. Start at `estimate.estimate_runs`."""
