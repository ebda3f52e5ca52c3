"""Correlation with 2-D weights."""
