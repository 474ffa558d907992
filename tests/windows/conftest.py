import pytest
import wine


@pytest.fixture
def windows(tmp_path):
    return wine.Windows(tmp_path)
