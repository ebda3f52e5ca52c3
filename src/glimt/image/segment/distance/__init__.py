"""The exact Euclidean distance transform."""
