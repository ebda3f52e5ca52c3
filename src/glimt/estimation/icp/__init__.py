"""Iterative closest point registration."""
