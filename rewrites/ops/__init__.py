"""One lowering a file, each for a Paddle op that export keeps whole."""
