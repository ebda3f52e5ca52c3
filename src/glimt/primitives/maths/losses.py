"""The robust losses of losses.h. A kernel takes a loss as its place in this list."""

LOSSES = ("squared", "huber", "cauchy", "tukey", "truncated")
