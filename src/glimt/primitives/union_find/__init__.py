"""Disjoint sets on the device."""
