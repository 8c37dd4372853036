"""Where and why outputs differ."""
