//! `[limits]`. Each key is declared once, and is a flag and a variable too.

use super::{Count, Isolation, Rate, Size, Time, machine};

/// Each level adds to the depth of the stack on which the innermost call is polled.
const MAX_NESTING: usize = 16;

/// One limit, as a command line offers it.
pub struct LimitKey {
    /// The name of its field. Its key in the config and its flag have `-` for `_`.
    pub field: &'static str,
    pub variable: &'static str,
    /// The type of its value, such as `Size`.
    pub unit: &'static str,
    pub help: &'static str,
}

macro_rules! limits {
    ($(#[doc = $doc:literal] $key:ident, $variable:literal: $setting:ident => $value:ty = $default:expr;)*) => {
        /// Limits. Those for one call can be set for each component too.
        #[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct LimitSettings {$(
            #[doc = $doc]
            pub $key: Option<$setting>,
        )*}

        /// The limits in force.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct Limits {
            $(#[doc = $doc] pub $key: $value,)*
        }

        impl LimitSettings {
            /// Every limit, in the order of the manual.
            pub const KEYS: &[LimitKey] = &[$(
                LimitKey { field: stringify!($key), variable: $variable, unit: stringify!($setting), help: $doc },
            )*];

            /// Sets the limit whose field has this name from its text. The error says how to write the value.
            pub fn set(&mut self, field: &str, text: &str) -> Result<(), String> {
                match field {
                    $(stringify!($key) => self.$key = Some(text.parse()?),)*
                    _ => return Err(format!("there is no limit `{field}`")),
                }
                Ok(())
            }
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl Limits {
            /// These limits, with those that `settings` names replaced.
            pub fn with(self, settings: &LimitSettings) -> Self {
                Self { $($key: settings.$key.map_or(self.$key, Into::into),)* }
            }
        }
    };
}

limits! {
    /// "process" runs each component in a confined process; "auto" does where the system can, else "shared" (default auto)
    isolation, "TOOLCELL_ISOLATION": Isolation => Isolation = Isolation::Auto;
    /// Wall clock of one call, from its first check to its result (default 30s)
    timeout, "TOOLCELL_TIMEOUT": Time => Time = Time::seconds(30);
    /// All memory of one call, in the guest and in the host (default 256MiB)
    memory, "TOOLCELL_MEMORY": Size => Size = Size::mib(256);
    /// One result, and also what one call prints (default 32MiB)
    max_output, "TOOLCELL_MAX_OUTPUT": Size => Size = Size::mib(32);
    /// Bytes that one call may write to disk (default 256MiB)
    max_write, "TOOLCELL_MAX_WRITE": Size => Size = Size::mib(256);
    /// Files and folders that one call may create (default 10000)
    max_files, "TOOLCELL_MAX_FILES": Count => Count = Count(10_000);
    /// What a server keeps in its home folder and beside its own files, for each caller (default 256MiB)
    max_home, "TOOLCELL_MAX_HOME": Size => Size = Size::mib(256);
    /// Files, streams and other handles that one call may hold (default 512)
    max_handles, "TOOLCELL_MAX_HANDLES": Count => Count = Count(512);
    /// HTTP requests of one call (default 100)
    max_requests, "TOOLCELL_MAX_REQUESTS": Count => Count = Count(100);
    /// Bytes that one call may send and receive over HTTP (default 64MiB)
    max_transfer, "TOOLCELL_MAX_TRANSFER": Size => Size = Size::mib(64);
    /// Times that one call may ask the client for input (default 10)
    max_rounds, "TOOLCELL_MAX_ROUNDS": Count => Count = Count(10);
    /// How long the client has to answer a question (default 10m)
    input_timeout, "TOOLCELL_INPUT_TIMEOUT": Time => Time = Time::seconds(600);
    /// Calls of other tools under one call, at all levels together (default 1000)
    max_nested_calls, "TOOLCELL_MAX_NESTED_CALLS": Count => Count = Count(1000);
    /// Levels of tools that call tools under one call, at most 16 (default 3)
    max_nesting, "TOOLCELL_MAX_NESTING": Count => Count = Count(3);

    /// One incoming message (default 64MiB)
    max_message, "TOOLCELL_MAX_MESSAGE": Size => Size = Size::mib(64);
    /// Levels of nesting in an incoming message, at most 120 (default 100)
    max_depth, "TOOLCELL_MAX_DEPTH": Count => Count = Count(100);
    /// Calls that run at once (default 128)
    max_calls, "TOOLCELL_MAX_CALLS": Count => Count = Count(128);
    /// Calls that wait behind them (default 1024)
    max_queue, "TOOLCELL_MAX_QUEUE": Count => Count = Count(1024);
    /// How long a call may wait there (default 1m)
    queue_timeout, "TOOLCELL_QUEUE_TIMEOUT": Time => Time = Time::seconds(60);
    /// Calls that one caller may run at once (default: a fair share)
    caller_calls, "TOOLCELL_CALLER_CALLS": Count => Option<Count> = None;
    /// Calls that one caller may start, like 100/s (default: any number)
    caller_rate, "TOOLCELL_CALLER_RATE": Rate => Option<Rate> = None;
    /// Memory of all calls together (default: half of the machine's or the container's)
    total_memory, "TOOLCELL_TOTAL_MEMORY": Size => Size = machine::memory_for_guests();
    /// Open files and connections of all calls together (default: half of the process's limit)
    total_descriptors, "TOOLCELL_TOTAL_DESCRIPTORS": Count => Count = machine::descriptors_for_guests();
    /// Idle instances that are kept, servers among them (default 32)
    max_kept, "TOOLCELL_MAX_KEPT": Count => Count = Count(32);
    /// Tasks that run, or whose results are kept (default 1000)
    max_tasks, "TOOLCELL_MAX_TASKS": Count => Count = Count(1000);
    /// The arguments, questions and results of those tasks (default 256MiB)
    max_task_data, "TOOLCELL_MAX_TASK_DATA": Size => Size = Size::mib(256);
    /// How long the result of a task is kept (default 1h)
    task_ttl, "TOOLCELL_TASK_TTL": Time => Time = Time::seconds(3600);
    /// Worker processes at one time (default 64)
    max_workers, "TOOLCELL_MAX_WORKERS": Count => Count = Count(64);
    /// How long a worker process stays without a call (default 5m)
    worker_timeout, "TOOLCELL_WORKER_TIMEOUT": Time => Time = Time::seconds(300);
    /// Entries in one page of a list (default 1000)
    page_size, "TOOLCELL_PAGE_SIZE": Count => Count = Count(1000);
    /// How long calls in flight have to finish after a signal to stop (default 20s)
    shutdown_timeout, "TOOLCELL_SHUTDOWN_TIMEOUT": Time => Time = Time::seconds(20);

    /// One .wasm file (default 256MiB)
    max_component, "TOOLCELL_MAX_COMPONENT": Size => Size = Size::mib(256);
    /// Time to compile one file (default 5m)
    compile_timeout, "TOOLCELL_COMPILE_TIMEOUT": Time => Time = Time::seconds(300);
    /// Memory to compile one file; enforced on Linux (default 4GiB)
    compile_memory, "TOOLCELL_COMPILE_MEMORY": Size => Size = Size::mib(4096);
    /// The cache of compiled code (default 2GiB)
    max_cache, "TOOLCELL_MAX_CACHE": Size => Size = Size::mib(2048);
}

impl Limits {
    /// The most requests that may be unanswered at one time.
    pub fn requests_in_flight(&self) -> usize {
        // These wait for something other than a slot: a load, an answer, or a change.
        const OTHERWISE_WAITING: usize = 4096;
        self.max_calls.0 + self.max_queue.0 + OTHERWISE_WAITING
    }

    /// The most calls that tools may have running at one time. Each runs in the slot of the call that made it.
    pub fn nested_at_once(&self) -> usize {
        self.max_calls.0.max(2 * self.max_nesting.0)
    }

    /// The most cells that calls can hold at one time.
    pub fn running_cells(&self) -> usize {
        self.max_calls.0 + self.nested_at_once()
    }

    /// Refuses values that are too large to be enforced.
    pub fn check(&self) -> anyhow::Result<()> {
        let deepest = crate::json::MAX_DEPTH;
        anyhow::ensure!(self.max_depth.0 <= deepest, "`max-depth` is {}; it can be at most {deepest}", self.max_depth);
        anyhow::ensure!(
            self.max_nesting.0 <= MAX_NESTING,
            "`max-nesting` is {}; it can be at most {MAX_NESTING}",
            self.max_nesting
        );
        Ok(())
    }
}
