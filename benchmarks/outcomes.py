"""A pytest plugin. With `--outcomes FILE`, it runs the tests that FILE lacks, and adds them to it.

pytest's own reports come at the end, so a hang would lose them all. It needs xdist's workers.
"""

from pathlib import Path
from typing import Any

import pytest

from rankgan.core.files import atomic, read_json, write_json

UNFINISHED = {"failed": "it did not end"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--outcomes", type=str)


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Outcomes(Path(config.option.outcomes)))


def pytest_collection_modifyitems(config: Any, items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if _name(item.nodeid) not in config.workerinput["known"]]


class _Outcomes:
    def __init__(self, file: Path) -> None:
        self.file, self.outcomes = file, read_json(file)
        self.known = list(self.outcomes)

    def pytest_configure_node(self, node: Any) -> None:
        """A worker that replaces a crashed one must collect what the first ones did."""
        node.workerinput["known"] = self.known

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._note(report.nodeid, {"failed": "\n".join(report.longreprtext.splitlines()[-5:])})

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
        self.outcomes[_name(nodeid)] = outcome
        with atomic(self.file) as partial:
            write_json(partial, self.outcomes)


def _name(nodeid: str) -> str:
    return nodeid.split("::", 1)[-1]
