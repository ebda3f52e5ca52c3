"""Stable sorts on the device."""
