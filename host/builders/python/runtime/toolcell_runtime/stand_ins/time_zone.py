"""The local time zone, from `TZ`. WASI's C library knows only UTC, so `time` and `datetime` are taught it here."""

import calendar
import functools
import io
import os
import struct
import time
import zoneinfo
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any

from _toolcell_shim import replace_builtin, set_on_type

from .. import instance

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_zone: tzinfo = UTC


def _read_zone(setting: str) -> tzinfo:
    """It is a zone's name, or a POSIX rule such as `CET-1CEST,M3.5.0,M10.5.0/3`. As in glibc, all else is UTC."""
    name = setting.removeprefix(":").rpartition("zoneinfo/")[2]
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        # A file of the zone database ends in such a rule. This one has no changes before it.
        block = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 1) + bytes(7)
    try:
        return zoneinfo.ZoneInfo.from_file(io.BytesIO(block * 2 + f"\n{name}\n".encode()))
    except ValueError:
        return UTC


def _set_zone() -> None:
    global _zone
    setting = os.environ.get("TZ", "")
    if setting in ("", "UTC") and _zone is UTC:
        return
    _zone = _read_zone(setting)
    _teach()
    seasons = [datetime(time.gmtime().tm_year, month, 1, tzinfo=_zone) for month in (1, 7)]
    winter, summer = sorted(seasons, key=_offset)
    names = (winter.tzname(), summer.tzname())
    vars(time).update(timezone=-_offset(winter), altzone=-_offset(summer), tzname=names)
    vars(time).update(daylight=int(time.timezone != time.altzone))


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def _localtime(seconds: float | None = None, /) -> time.struct_time:
    moment = (_EPOCH + timedelta(seconds=(time.time() if seconds is None else seconds) // 1)).astimezone(_zone)
    return time.struct_time((*moment.timetuple(), moment.tzname(), _offset(moment)))


def _mktime(fields: Any, /) -> float:
    """Fields out of their range carry over, and the last one says whether the time is one of daylight saving."""
    years, month = divmod(fields[1] - 1, 12)
    wall = calendar.timegm((fields[0] + years, month + 1, 1, *fields[3:6])) + (fields[2] - 1) * 86400
    moment = (_EPOCH + timedelta(seconds=wall)).replace(tzinfo=_zone)
    if fields[8] < 0 or bool(fields[8]) == bool(moment.dst()):
        return moment.timestamp()
    return moment.timestamp() + (time.altzone - time.timezone) * (1 if fields[8] else -1)


@functools.cache
def _teach() -> None:
    """Most programs run in UTC, and do not pay for this."""
    from_timestamp, now = vars(datetime)["fromtimestamp"], vars(datetime)["now"]
    to_timestamp, convert = datetime.timestamp, datetime.astimezone

    def aware(moment: datetime) -> datetime:
        return moment if moment.utcoffset() is not None else moment.replace(tzinfo=_zone)

    def local(make: Any, tz: tzinfo | None) -> Any:
        return make(tz) if tz is not None else make(_zone).replace(tzinfo=None)

    def astimezone(moment: datetime, tz: tzinfo | None = None) -> datetime:
        converted = convert(convert(aware(moment), UTC), tz or _zone) if moment.tzinfo is not tz or not tz else moment
        return (
            converted
            if tz
            else converted.replace(
                tzinfo=timezone(timedelta(seconds=_offset(converted)), converted.tzname() or ""), fold=0
            )
        )

    plain_asctime = replace_builtin(time.asctime, lambda fields=None: plain_asctime(fields or _localtime()))
    replace_builtin(time.ctime, lambda seconds=None: plain_asctime(_localtime(seconds)))
    replace_builtin(time.localtime, _localtime)
    replace_builtin(time.mktime, _mktime)
    of_datetime = {
        "now": classmethod(lambda cls, tz=None: local(functools.partial(now, cls), tz)),
        "fromtimestamp": classmethod(
            lambda cls, timestamp, tz=None: local(functools.partial(from_timestamp, cls, timestamp), tz)
        ),
        "timestamp": lambda moment: to_timestamp(aware(moment)),
        "astimezone": astimezone,
    }
    of_date = {
        "fromtimestamp": classmethod(lambda cls, timestamp: cls(*_localtime(timestamp)[:3])),
        "today": classmethod(lambda cls: cls.fromtimestamp(time.time())),
    }
    for owner, members in [(datetime, of_datetime), (date, of_date)]:
        for name, member in members.items():
            set_on_type(owner, name, member)


def install() -> None:
    # The zones come from the package tzdata. A look into the system's folders would be reported as a denial.
    zoneinfo.reset_tzpath([])
    vars(time).update(tzset=_set_zone)
    instance.at_start.append(_set_zone)
