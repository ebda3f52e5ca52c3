"""A global mapper: verified matches to posed photos and points."""
