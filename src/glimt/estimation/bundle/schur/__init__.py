"""Sparse least squares over photos and points, by the Schur complement. It knows no residual."""
