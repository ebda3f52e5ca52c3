"""Reading and storing pixels in kernels: borders, windows and rounding."""
