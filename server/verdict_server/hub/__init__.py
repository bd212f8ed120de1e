"""The public hub: publications, and the pages that show them."""
