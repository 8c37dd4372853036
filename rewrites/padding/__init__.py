"""Sizes that depend on the inputs' elements. Such an axis is padded to its bound, beside its true size."""
