"""`python -m benchmarks.outcomes FILE TESTS`: run the tests that FILE lacks, and add them to it."""

import sys
from pathlib import Path

import pytest

from rankgan.core.files import atomic, read_json, write_json

UNFINISHED = {"failed": "it did not end"}


class Outcomes:
    """pytest's own reports come at the end, so a hang or a crash would lose them all."""

    def __init__(self, file: Path) -> None:
        self.file, self.known = file, read_json(file)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if _name(item.nodeid) not in self.known]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._note(nodeid, UNFINISHED)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            why = report.longrepr
            why = why[2] if isinstance(why, tuple) else getattr(why, "reprcrash", why)
            self._note(report.nodeid, {report.outcome: str(why)})
        elif report.when == "call":
            self._note(report.nodeid, {"passed": ""})

    def _note(self, nodeid: str, outcome: dict[str, str]) -> None:
        self.known[_name(nodeid)] = outcome
        with atomic(self.file) as partial:
            write_json(partial, self.known)


def _name(nodeid: str) -> str:
    return nodeid.partition("::")[2]


if __name__ == "__main__":
    outcomes = Outcomes(Path(sys.argv[1]))
    status = pytest.main(sys.argv[2:], [outcomes])
    ran = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
    sys.exit(0 if status in ran and outcomes.known else status)
