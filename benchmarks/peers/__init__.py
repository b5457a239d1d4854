"""Other tools and published baselines, written as their users would write them."""
