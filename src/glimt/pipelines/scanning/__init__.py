"""From an RGB-D recording to a mesh."""
