"""What people touch: one file for each subcommand."""
