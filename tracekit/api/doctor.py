"""`tracekit doctor`: what keeps this machine from recording, and how to mend it."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tracekit import hardware
from tracekit.api.self_test import AGREEMENT, self_test
from tracekit.errors import MachineError
from tracekit.hardware import checks
from tracekit.hardware.checks.finding import Finding

_GATE_FAILED = 1


def doctor(with_self_test: bool = False) -> Iterator[Finding]:
    """Findings are fit to publish: they hold no environment, host name, UUID or home folder."""
    devices = hardware.list_devices(os.environ)
    for finding in chain(checks.findings(devices), self_test(devices) if with_self_test else ()):
        yield finding._replace(detail=_public(finding.detail), remedy=finding.remedy and _public(finding.remedy))


def exit_status(findings: Iterable[Finding]) -> int:
    failed = {finding.check for finding in findings if finding.status == "error"}
    if failed - {AGREEMENT}:
        return MachineError.exit_status
    return _GATE_FAILED if failed else 0


def _public(text: str) -> str:
    for home in {Path.home(), Path.home().resolve()} - {Path("/")}:
        text = re.sub(rf"(?<![\w/]){re.escape(str(home))}(?![\w.-])", "~", text)
    return text
