"""The times of a log's rows, as tools write them and as spreadsheets save them again."""

import re
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tracekit.model.part_writer import PartWriter
from tracekit.readers.source import Source
from tracekit.readers.text import Cells

Times = NDArray[np.int64]

_SECOND, _HOUR, _DAY = 10**9, 3600 * 10**9, 86_400 * 10**9
_STAMP = (
    r"(?i)^(?:(?P<date>[^:]*?\d\.?)[T\pZ,_-]+)?(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d|60))?"
    r"(?:[.,](?P<fraction>\d{1,9}))?\pZ*(?P<half>[ap]m)?\pZ*(?P<zone>z|utc|[-+]\d\d:?\d\d)?$"
)
_YEAR_LAST = [
    f"{order} {year}" for order in ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d") for year in ("%Y", "%y")
]
_DATES = ("%Y %m %d", "%Y%m%d", "%Y %b %d", *_YEAR_LAST)
_SPELLING = "write times as 2025-06-13 00:27:52.195"
OFFSET_HINT = "to line it up with other inputs, use --offset INPUT=TIME"


def split_stamps(cells: Cells) -> pa.Table:
    """Each cell's `date` and `zone` as text, its `ns` since midnight, and whether it is `hourless`."""
    parts = pc.extract_regex(cells.texts(), _STAMP)
    cells.refuse(parts.is_null(), "is not a time", _SPELLING)
    text = {field.name: pc.struct_field(parts, field.name) for field in parts.type}
    hour, minute, second = (_whole(text[name]) for name in ("hour", "minute", "second"))
    fraction = _whole(pc.utf8_rpad(text["fraction"], 9, "0"))
    half = pc.utf8_lower(text["half"]).to_numpy(zero_copy_only=False)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    # Excel saves a time that has a fraction as 27:52.2, which is minutes and seconds.
    hourless = pc.and_(pc.equal(text["second"], ""), pc.not_equal(text["fraction"], "")).to_numpy(zero_copy_only=False)
    cells.refuse(pa.array(hour >= np.where(hourless, 60, 24)), "is not a time", _SPELLING)
    seconds = np.where(hourless, hour * 60 + minute, hour * 3600 + minute * 60 + second)
    ns = seconds * _SECOND + fraction
    return pa.table({"date": text["date"], "zone": text["zone"], "ns": ns, "hourless": hourless})


def elapsed(source: Source, part: PartWriter, stamps: pa.Table, first: str) -> Times:
    """The time since the first row, whose stamp reads `first`. Only a date with a zone gives the part an origin."""
    dated, zoned = (pc.not_equal(stamps[name], "").to_numpy() for name in ("date", "zone"))
    hourless = stamps["hourless"].to_numpy()
    if any(flags.any() != flags.all() for flags in (dated, zoned, hourless)):
        raise source.error("its times are spelled in several ways: some lack a date, zone or hour", _SPELLING)
    zones = stamps["zone"].combine_chunks().dictionary_encode()
    times = stamps["ns"].to_numpy() - np.array([*map(_zone_ns, zones.dictionary.to_pylist())])[zones.indices]
    if dated.all():
        times = _with_dates(source, stamps["date"].combine_chunks().dictionary_encode(), times, zoned.all())
    else:
        turn = _HOUR if hourless.all() else _DAY
        times = times + turn * np.cumsum(np.diff(times, prepend=times[0]) < -turn // 2)
    part.info.metadata["first_time"] = first
    if dated.all() and zoned.all():
        part.info.origin_ns = int(times[0])
    else:
        lack = "time zone" if dated.all() else "date or hour" if hourless.all() else "date"
        message = f"its times have no {lack}, so they count from its first row, at {first}; {OFFSET_HINT}"
        part.diagnose("info", "no_time_zone" if dated.all() else "no_date", message)
    return np.asarray(times - times[0])


def _whole(digits: pa.Array) -> Times:
    return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()))


def _zone_ns(zone: str) -> int:
    if not zone.startswith(("+", "-")):
        return 0
    return int(zone[0] + "1") * (int(zone[1:3]) * 60 + int(zone[-2:])) * 60 * _SECOND


def _with_dates(source: Source, dates: pa.DictionaryArray, times: Times, absolute: bool) -> Times:
    """The order of day and month matters only where it changes the result. Then a log that runs on is believed."""
    texts = dates.dictionary.to_pylist()
    readings = {}
    for spelling in _DATES:
        with suppress(ValueError):
            days = np.array([_day(text, spelling) for text in texts])
            readings[tuple(days if absolute else days - days[0])] = times + _DAY * days[dates.indices]
    if not readings:
        raise source.error(f"its dates, from {texts[0]!r} to {texts[-1]!r}, fit no one spelling", _SPELLING)
    found = list(readings.values())
    if len(found) > 1:
        found = [each for each in found if (abs(np.diff(each)) < _DAY).all()]
    if len(found) != 1:
        raise source.error(f"dates such as {texts[-1]!r} are ambiguous: day and month could be swapped", _SPELLING)
    return np.asarray(found[0])


def _day(text: str, spelling: str) -> int:
    day = datetime.strptime(re.sub(r"\W+", " ", text).strip(), spelling).date()
    if not 1970 <= day.year < 2200:
        raise ValueError(text)
    return (day - date(1970, 1, 1)).days
