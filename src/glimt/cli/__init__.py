"""The `glimt` command."""
