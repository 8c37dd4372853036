"""One function for each subcommand."""
