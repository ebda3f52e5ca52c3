"""Marching cubes."""
