"""Depth frames to a surface: a truncated signed distance field, its mesh and its views."""
