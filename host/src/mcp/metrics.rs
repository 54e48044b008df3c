//! Prometheus metrics.

use super::Server;
use super::record::Ending;
use crate::catalog::Item;
use ahash::HashMap;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use std::time::Duration;

/// Guests choose the names, and a live folder can bring new ones for ever. The rest count as `other`.
const MAX_TOOLS: usize = 1000;
const BUCKETS: [f64; 12] = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];

type Labels = Vec<(&'static str, String)>;
/// By component and name, so that a call builds no labels.
type ByName = HashMap<String, HashMap<String, Series>>;

pub(super) struct Metrics {
    registry: Registry,
    calls: Family<Labels, Counter>,
    faults: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    gauges: [Gauge; 5],
    /// With their number.
    tools: Mutex<(ByName, usize)>,
}

struct Series {
    labels: Labels,
    duration: Histogram,
    counters: Vec<(Ending, Counter, Option<Counter>)>,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = Registry::with_prefix("toolcell");
        let (calls, faults, gauges) = (Family::default(), Family::default(), <[Gauge; 5]>::default());
        let durations = Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new(BUCKETS));
        registry.register("calls", "Calls by their outcome", calls.clone());
        registry.register("faults", "Calls that ended in a fault, by its kind", faults.clone());
        registry.register("call_duration_seconds", "Time from a call's arrival to its result", durations.clone());
        let described = [
            ("calls_running", "Calls that hold a slot"),
            ("calls_queued", "Calls that wait for a slot"),
            ("guest_memory_bytes", "Memory of all running calls"),
            ("resident_memory_bytes", "Resident memory of the process, on Linux"),
            ("components", "Components being served"),
        ];
        described
            .into_iter()
            .zip(&gauges)
            .for_each(|((name, help), gauge)| registry.register(name, help, gauge.clone()));
        Self { registry, calls, faults, durations, gauges, tools: Mutex::default() }
    }

    pub(super) fn observe(&self, item: &Item, ending: Ending, elapsed: Duration) {
        let (tools, count) = &mut *self.tools.lock();
        let mut key = (item.owner().as_str(), item.name());
        if tools.get(key.0).is_none_or(|names| !names.contains_key(key.1)) {
            if *count >= MAX_TOOLS {
                key = ("other", "other");
            }
            tools.entry(key.0.into()).or_default().entry(key.1.into()).or_insert_with(|| {
                *count += 1;
                // A resource's name can be any text, and the encoder escapes nothing.
                let plain = key
                    .1
                    .chars()
                    .take(64)
                    .map(|c| if c.is_ascii_alphanumeric() || "_-.".contains(c) { c } else { '_' });
                let labels = vec![("component", key.0.to_owned()), ("tool", plain.collect())];
                Series { duration: self.durations.get_or_create_owned(&labels), labels, counters: Vec::new() }
            });
        }
        let Some(series) = tools.get_mut(key.0).and_then(|names| names.get_mut(key.1)) else { return };
        series.duration.observe(elapsed.as_secs_f64());
        if series.counters.iter().all(|(known, ..)| *known != ending) {
            let with = |name, value: &str| [series.labels.clone(), vec![(name, value.to_owned())]].concat();
            let fault = if let Ending::Fault(kind) = ending {
                Some(self.faults.get_or_create_owned(&with("kind", kind.as_str())))
            } else {
                None
            };
            series.counters.push((ending, self.calls.get_or_create_owned(&with("outcome", ending.as_str())), fault));
        }
        for (_, calls, faults) in series.counters.iter().filter(|(known, ..)| *known == ending) {
            calls.inc();
            faults.as_ref().map(Counter::inc);
        }
    }

    pub(super) fn render(&self, server: &Server) -> String {
        let (running, queued) = server.admission.load();
        let guests = server.catalog.builder.runtime.sandbox.memory_used();
        let values = [running, queued, guests, resident_memory().unwrap_or(0), server.catalog.now().components.len()];
        for (gauge, value) in self.gauges.iter().zip(values) {
            gauge.set(value.try_into().unwrap_or(i64::MAX));
        }
        let mut text = String::new();
        prometheus_client::encoding::prometheus_text::encode(&mut text, &self.registry)
            .expect("a string takes any write");
        text
    }
}

fn resident_memory() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: usize = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib * 1024)
}
