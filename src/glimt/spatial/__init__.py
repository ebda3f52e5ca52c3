"""Nearest neighbours, and what is made from them."""
