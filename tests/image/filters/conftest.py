import pytest

from glimt.image.filters import separable


@pytest.fixture(autouse=True)
def _one_pass_kernels_to_spare(monkeypatch):
    """Or earlier tests would decide which kernel a later one checks."""
    monkeypatch.setattr(separable, "_unequal_lengths", set())
