"""Reading and storing pixels in kernels: borders, windows, sort keys and rounding."""
