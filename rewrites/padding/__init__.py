"""Sizes that depend on the inputs' elements. The graph holds such an axis at its bound, beside its true size."""
