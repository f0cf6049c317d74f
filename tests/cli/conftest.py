import csv
import io

import pytest

from skappear.cli import main


@pytest.fixture
def track(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder; give its status, printed rows and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["track", *map(str, arguments)])
        printed, said = capsys.readouterr()
        messages = [line for line in said.splitlines() if not line.startswith("Compiling")]
        return ending.value.code, list(csv.DictReader(io.StringIO(printed))), messages

    return run
