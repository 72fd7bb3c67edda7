from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    # A warning limits what is recorded. An error keeps launches or counters from being recorded.
    status: Literal["ok", "info", "warning", "error"]
    detail: str
    remedy: str | None = None
