//! Turns, medians and tables.

use std::time::Duration;

const ROUNDS: usize = 25;

/// How long each turn of one contestant lasts. A shared machine's speed drifts within seconds.
pub(crate) const TURN: Duration = Duration::from_millis(200);

/// What one turn measured. Times are in microseconds.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub(crate) p50: f64,
    pub(crate) p99: f64,
    pub(crate) rate: f64,
    pub(crate) cpu: f64,
}

impl Turn {
    pub(crate) fn of(latencies: &[Duration], elapsed: Duration, cpu: Duration) -> Self {
        let (micros, calls) = (|time: &Duration| time.as_secs_f64() * 1e6, latencies.len() as f64);
        let at = |share| quantile(latencies.iter().map(micros), share);
        Self { p50: at(0.5), p99: at(0.99), rate: calls / elapsed.as_secs_f64(), cpu: micros(&cpu) / calls }
    }
}

pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

/// Lets the contestants take turns, after one round to warm up, and gives each one's medians.
pub(crate) fn in_turns<T>(contestants: &mut [T], turn: impl FnMut(&mut T) -> Turn) -> Vec<Turn> {
    in_turns_of(ROUNDS, contestants, turn)
}

pub(crate) fn in_turns_of<T>(rounds: usize, contestants: &mut [T], mut turn: impl FnMut(&mut T) -> Turn) -> Vec<Turn> {
    let rounds: Vec<Vec<_>> = (0..=rounds).map(|_| contestants.iter_mut().map(&mut turn).collect()).collect();
    let medians = |index: usize| {
        let median = |figure: fn(&Turn) -> f64| quantile(rounds[1..].iter().map(|round| figure(&round[index])), 0.5);
        Turn {
            p50: median(|it| it.p50),
            p99: median(|it| it.p99),
            rate: median(|it| it.rate),
            cpu: median(|it| it.cpu),
        }
    };
    (0..contestants.len()).map(medians).collect()
}

pub(crate) fn table<'a>(title: &str, rows: impl Iterator<Item = (&'a str, f64)>, turns: &[Turn]) {
    println!("\n{title:<38}{:>10}{:>10}{:>10}{:>13}{:>9}", "p50 µs", "p99 µs", "calls/s", "CPU µs/call", "peak MB");
    for ((name, peak), Turn { p50, p99, rate, cpu }) in rows.zip(turns) {
        println!("  {name:<36}{p50:>10.1}{p99:>10.1}{rate:>10.0}{cpu:>13.1}{peak:>9.0}");
    }
}

pub(crate) fn at_most(what: &str, figure: f64, target: f64) {
    println!("  => {what}: {figure:.2} (at most {target}: {})", if figure <= target { "met" } else { "MISSED" });
}

pub(crate) fn at_least(what: &str, figure: f64, target: f64) {
    println!("  => {what}: {figure:.2} (at least {target}: {})", if figure >= target { "met" } else { "MISSED" });
}
