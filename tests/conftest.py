import pytest
from helpers import scanpath


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """A small simulated scan of 20 s."""
    folder = tmp_path_factory.mktemp("scan")
    scanpath("synth", folder, "--length", "20s", "--size", "320x240", "--seed", "1")
    return folder
