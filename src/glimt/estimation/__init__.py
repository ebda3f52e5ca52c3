"""Models and poses from noisy measurements."""
