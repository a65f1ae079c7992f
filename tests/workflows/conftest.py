import shutil

import pytest

from trilinea.cli import main
from trilinea.simulate import write_aqualog

QUICK = "[model]\nranks = [2, 3, 4]\nn_starts = 5\n[validation]\nbootstrap = 20\n"


@pytest.fixture(scope="session")
def raw_files(simulation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "raw"
    write_aqualog(simulation.study, folder)
    (folder / "recipe.toml").write_text(QUICK)
    return folder


@pytest.fixture
def folder(raw_files, tmp_path):
    """A copy of the raw files, with a quick recipe, that a test may change."""
    return shutil.copytree(raw_files, tmp_path / "raw")


@pytest.fixture
def command(capsys):
    """Run the command line, and give its exit code and all that it printed."""

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, "".join(capsys.readouterr())

    return run
