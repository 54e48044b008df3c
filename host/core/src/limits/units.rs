//! Quantities as people write them. None can be zero: no limit is turned off that way.

use crate::parsed_setting;
use crate::parsed_setting::serialized_as_text;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

parsed_setting!(Size: ["string", "integer"], Time: "string", Count: "integer", Rate: "string");
serialized_as_text!(Size, Time, Count, Rate);

/// Bytes: `64MiB`, `64 MB`, `1.5GiB`, `4096`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub usize);

impl Size {
    pub const fn mib(count: usize) -> Self {
        Self(count << 20)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MAX: u64 = 1 << 50;
        let plain = text.replace(['\u{a0}', '\u{202f}', '_'], "");
        let bytes = plain.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
        let bytes = bytes.filter(|bytes| (1..=MAX).contains(bytes)).and_then(|bytes| bytes.try_into().ok());
        bytes
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a size above zero; write it like \"64MiB\" or \"1.5 GB\""))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [
            (1 << 30, "GiB"),
            (1_000_000_000, "GB"),
            (1 << 20, "MiB"),
            (1_000_000, "MB"),
            (1 << 10, "KiB"),
            (1000, "kB"),
        ];
        let (unit, name) = units.into_iter().find(|(unit, _)| self.0.is_multiple_of(*unit)).unwrap_or((1, "B"));
        write!(f, "{}{name}", self.0 / unit)
    }
}

/// A length of time: `500ms`, `1.5s`, `2m`, `1h 30min`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time(pub Duration);

impl Time {
    pub const fn seconds(count: u64) -> Self {
        Self(Duration::from_secs(count))
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);
        // In lower case, because humantime reads `2M` as two months.
        let duration = humantime::parse_duration(text.to_lowercase().replace('\u{a0}', " ").trim()).ok();
        duration.filter(|duration| !duration.is_zero() && *duration <= YEAR).map(Self).ok_or_else(|| {
            format!("`{text}` is not a time between zero and a year; give it a unit, like \"30s\", \"1.5s\" or \"2m\"")
        })
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A number of things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Count(pub usize);

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MAX: usize = 1 << 24;
        let count = text.trim().parse().ok().filter(|count| (1..=MAX).contains(count));
        count.map(Self).ok_or_else(|| format!("`{text}` is not a whole number from 1 to {MAX}"))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// So many in a period: `100/s`, `600/min`, `10/5s`. All of them may come at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub count: Count,
    pub period: Time,
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(count, period): (&str, &str)| {
            let period = period.parse().or_else(|_| format!("1{period}").parse()).ok()?;
            Some(Self { count: count.parse().ok()?, period })
        };
        text.split_once('/')
            .and_then(parse)
            .ok_or_else(|| format!("`{text}` is not a rate; write it like \"100/s\" or \"600/min\""))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.count, self.period)
    }
}
