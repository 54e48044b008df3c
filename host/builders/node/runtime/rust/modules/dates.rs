//! Writes an instant by a CLDR pattern, which `src/intl/date-pattern.ts` has chosen.

use super::parts::Parts;
use super::{OrRangeError, locales, time_zone};
use icu_calendar::{Date, Gregorian};
use icu_datetime::fieldsets::enums::CompositeFieldSet;
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_time::zone::{IanaParser, UtcOffset};
use icu_time::{DateTime, Time, TimeZone, ZonedDateTime};
use rquickjs::{Ctx, Result};
use writeable::TryWriteable;

pub(super) fn format(ctx: Ctx, tag: String, pattern: String, time: f64, zone: String) -> Result<Vec<Vec<String>>> {
    let rules = time_zone::find(&zone).ok_or(&zone).or_range_error(&ctx)?;
    let instant = jiff::Timestamp::from_millisecond(time as i64).or_range_error(&ctx)?;
    let local = rules.to_datetime(instant);
    let date = Date::try_new_gregorian(local.year().into(), local.month() as u8, local.day() as u8);
    let nanosecond = local.subsec_nanosecond() as u32;
    let time = Time::try_new(local.hour() as u8, local.minute() as u8, local.second() as u8, nanosecond);
    let (date, time) = (date.or_range_error(&ctx)?, time.or_range_error(&ctx)?);
    let id = rules.iana_name().map_or(TimeZone::UNKNOWN, |name| IanaParser::new().parse(name));
    let offset = UtcOffset::try_from_seconds(rules.to_offset(instant).seconds()).ok();
    let zone = id.with_offset(offset).at_date_time(DateTime { date, time });

    let pattern: DateTimePattern = pattern.parse().or_range_error(&ctx)?;
    let names = FixedCalendarDateTimeNames::<Gregorian, CompositeFieldSet>::try_new(locales::parse(&ctx, &tag)?.into());
    let mut names = names.or_range_error(&ctx)?;
    let formatted =
        names.include_for_pattern(&pattern).or_range_error(&ctx)?.format(&ZonedDateTime { date, time, zone });
    let mut parts = Parts::default();
    formatted.try_write_to_parts(&mut parts).or_range_error(&ctx)?.or_range_error(&ctx)?;
    Ok(parts.pieces)
}
