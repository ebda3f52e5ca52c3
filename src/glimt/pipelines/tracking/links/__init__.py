"""Measuring the motion between a frame and stored views."""
