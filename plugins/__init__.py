"""What TensorRT offers: its releases, and each plugin's fields, limits and CPU reference."""
