"""Masks: making them from images, cleaning them, and labelling and measuring what they hold."""
