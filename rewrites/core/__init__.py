"""What every rewrite stands on: values, shape inference, folding, the builder and the sweep."""
