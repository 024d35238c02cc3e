import os
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

from traitnet.cli import main

REFERENCE = Path(os.environ.get("TRAITNET_REFERENCE", "no-reference-folder")).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, or a missing folder, browser or package would go unnoticed."""
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI must run this test. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data and answers, which is not part of the project."""
    if not REFERENCE.is_dir():
        pytest.skip("TRAITNET_REFERENCE does not name a folder")
    return REFERENCE


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        text = dict.fromkeys(["node", "state", "id", "from", "to", "variable"], str)
        return pd.read_csv(
            StringIO(self.out), sep="\t", dtype=text, keep_default_na=False, na_values=[""]
        )

    @property
    def error(self):
        assert self.status == 2, self.err
        return self.err


@pytest.fixture
def run(capsys):
    """Run the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run
