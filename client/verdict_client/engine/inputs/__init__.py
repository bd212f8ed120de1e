"""From what a caller passes to the evidence that judges see."""
