"""Many conversions in one run."""
