"""The bilateral filter."""
