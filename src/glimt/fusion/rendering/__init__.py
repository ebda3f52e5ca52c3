"""Views of the volume."""
