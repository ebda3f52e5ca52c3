"""Helpers for the host, which know nothing of devices."""
