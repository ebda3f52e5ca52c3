"""Devices, their memory, and the compiling and launching of kernels."""
