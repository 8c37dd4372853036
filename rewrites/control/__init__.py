"""Loops, branches and tensor arrays, which become one flat graph."""
