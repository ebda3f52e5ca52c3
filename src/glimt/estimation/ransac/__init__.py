"""RANSAC (Fischler and Bolles 1981): one engine, and a header for each model."""
