"""Non-maximum suppression and its relatives, with fixed shapes."""
