//! Prometheus metrics.

use super::summary::{Ending, Summary};
use ahash::HashMap;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use toolcell_core::system;

/// Guests choose the names, and a live folder can bring new ones for ever. The rest count as `other`.
const MAX_TOOLS: usize = 1000;
const BUCKETS: [f64; 12] = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];
const GAUGES: [(&str, &str); 8] = [
    ("calls_running", "Calls that hold a slot"),
    ("calls_queued", "Calls that wait for a slot"),
    ("guest_memory_bytes", "Memory of all running calls and kept instances"),
    ("resident_memory_bytes", "Resident memory of the process, on Linux"),
    ("components", "Components being served"),
    ("workers", "Worker processes"),
    ("kept_instances", "Idle instances that `keep` holds"),
    ("config_edit_refused", "1 while the config on disk is not applied in full"),
];

type Labels = Vec<(&'static str, String)>;

/// The state of the server at the moment of a scrape.
pub(super) struct Gauges {
    pub(super) running: usize,
    pub(super) queued: usize,
    pub(super) memory: usize,
    pub(super) components: usize,
    pub(super) workers: usize,
    pub(super) kept: usize,
    pub(super) is_edit_refused: bool,
}

pub(super) struct Metrics {
    registry: Registry,
    calls: Family<Labels, Counter>,
    faults: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    gauges: [Gauge; GAUGES.len()],
    known: Mutex<KnownTools>,
}

/// The series of each tool that has been called, so that a call builds no labels.
#[derive(Default)]
struct KnownTools {
    series: Vec<Series>,
    /// The place in `series`, by component and then by tool.
    places: HashMap<String, HashMap<String, usize>>,
}

struct Series {
    labels: Labels,
    duration: Histogram,
    /// For each ending, its counter of calls and perhaps one of faults.
    counters: HashMap<Ending, Vec<Counter>>,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let calls = Family::default();
        let faults = Family::default();
        let durations = Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new(BUCKETS));
        let mut registry = Registry::with_prefix("toolcell");
        registry.register("calls", "Calls by their outcome", calls.clone());
        registry.register("faults", "Calls that ended in a fault, by its kind", faults.clone());
        registry.register("call_duration_seconds", "Time from a call's arrival to its result", durations.clone());
        let gauges = GAUGES.map(|(name, help)| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        });
        Self { registry, calls, faults, durations, gauges, known: Mutex::default() }
    }

    pub(super) fn observe(&self, summary: &Summary) {
        let item = &summary.info.item;
        let known = &mut *self.known.lock();
        let place = self.place_of(known, item.owner().as_str(), item.name());
        let Series { labels, duration, counters } = &mut known.series[place];
        duration.observe(summary.elapsed.as_secs_f64());
        for counter in counters.entry(summary.ending).or_insert_with(|| self.counters(labels, summary.ending)) {
            counter.inc();
        }
    }

    pub(super) fn render(&self, now: &Gauges) -> String {
        let resident = system::memory_status("VmRSS").unwrap_or(0);
        for (gauge, value) in self.gauges.iter().zip([
            now.running,
            now.queued,
            now.memory,
            resident,
            now.components,
            now.workers,
            now.kept,
            now.is_edit_refused.into(),
        ]) {
            gauge.set(value.try_into().unwrap_or(i64::MAX));
        }
        let mut text = String::new();
        prometheus_client::encoding::prometheus_text::encode(&mut text, &self.registry)
            .expect("a string takes any write");
        text
    }

    fn place_of(&self, known: &mut KnownTools, component: &str, tool: &str) -> usize {
        if let Some(place) = known.places.get(component).and_then(|tools| tools.get(tool)) {
            return *place;
        }
        if known.series.len() >= MAX_TOOLS && (component, tool) != ("other", "other") {
            return self.place_of(known, "other", "other");
        }
        // A resource's name can be any text, and the encoder escapes nothing.
        let make_plain = |c: char| if c.is_ascii_alphanumeric() || "_-.".contains(c) { c } else { '_' };
        let labels =
            vec![("component", component.to_owned()), ("tool", tool.chars().take(64).map(make_plain).collect())];
        let duration = self.durations.get_or_create_owned(&labels);
        known.places.entry(component.into()).or_default().insert(tool.into(), known.series.len());
        known.series.push(Series { labels, duration, counters: HashMap::default() });
        known.series.len() - 1
    }

    fn counters(&self, labels: &Labels, ending: Ending) -> Vec<Counter> {
        let with = |name, value: &str| [labels.clone(), vec![(name, value.to_owned())]].concat();
        let mut counters = vec![self.calls.get_or_create_owned(&with("outcome", ending.as_str()))];
        if let Ending::Fault(kind) = ending {
            counters.push(self.faults.get_or_create_owned(&with("kind", kind.as_str())));
        }
        counters
    }
}
