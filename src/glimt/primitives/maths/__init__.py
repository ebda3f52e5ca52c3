"""Small maths for kernels, in either precision: vectors, normal equations, losses and sums."""
