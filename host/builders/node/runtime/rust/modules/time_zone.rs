//! Time zones, from the database that jiff carries.

use jiff::Timestamp;
use jiff::tz::{self, TimeZone};
use rquickjs::{Ctx, Function, Persistent};
use std::cell::RefCell;
use std::ptr::NonNull;

thread_local! {
    /// Gives `process.env.TZ`. Node obeys a change of that at once, so it is read for each use.
    static SETTING: RefCell<Option<(NonNull<rquickjs::qjs::JSContext>, Persistent<Function<'static>>)>> =
        const { RefCell::new(None) };
    static LOCAL: RefCell<(String, TimeZone)> = const { RefCell::new((String::new(), TimeZone::UTC)) };
}

/// Takes a name such as `Europe/Berlin` in any case, an offset such as `+02:00`, or a rule such as `JST-9`.
pub(super) fn find(name: &str) -> Option<TimeZone> {
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).ok()
}

/// The zone's name as the database spells it.
pub(super) fn name(wanted: String) -> Option<String> {
    Some(find(&wanted)?.iana_name().map_or(wanted, String::from))
}

pub(super) fn names() -> Vec<String> {
    tz::db().available().map(|name| name.to_string()).collect()
}

pub(super) fn read_with(ctx: Ctx, setting: Persistent<Function<'static>>) {
    SETTING.set(Some((ctx.as_raw(), setting)));
}

/// An instant beyond the database's years has the rules of the nearest one.
pub(super) fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(if milliseconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

fn local() -> Option<TimeZone> {
    let (raw, setting) = SETTING.with_borrow(Clone::clone)?;
    // SAFETY: the main context is never freed, and the engine is running on this one thread.
    let ctx = unsafe { Ctx::from_raw(raw) };
    let name: String = setting.restore(&ctx).ok()?.call(()).inspect_err(|_| drop(ctx.catch())).ok()?;
    LOCAL.with_borrow_mut(|(known, zone)| {
        if *known != name {
            (*zone, *known) = (find(&name).unwrap_or(TimeZone::UTC), name);
        }
        Some(zone.clone())
    })
}

/// The patched engine calls this for `Date`. It gives the minutes that UTC is ahead of the local time.
#[unsafe(no_mangle)]
extern "C" fn toolcell_zone_offset(milliseconds: i64, is_local: bool) -> i32 {
    let (zone, time) = (local().unwrap_or(TimeZone::UTC), instant(milliseconds));
    let offset = match is_local.then(|| zone.to_ambiguous_timestamp(TimeZone::UTC.to_datetime(time)).offset()) {
        None => zone.to_offset(time),
        Some(tz::AmbiguousOffset::Unambiguous { offset }) => offset,
        Some(tz::AmbiguousOffset::Gap { before, .. } | tz::AmbiguousOffset::Fold { before, .. }) => before,
    };
    -offset.seconds() / 60
}
