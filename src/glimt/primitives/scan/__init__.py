"""Prefix sums on the device."""
