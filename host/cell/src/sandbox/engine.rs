//! Wasmtime, set up for a fresh instance on every call.

use serde::{Deserialize, Serialize};
use toolcell_core::system;
use wasmtime::{
    Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, Strategy, WasmBacktraceDetails,
};

// These bound what one component may take from the pool, as it could otherwise take all of it.
pub(super) const MAX_INSTANCES: u32 = 256;
pub(super) const MAX_MEMORIES: u32 = 8;
pub(super) const MAX_TABLES: u32 = 32;
pub(super) const MAX_TABLE_ELEMENTS: usize = 10_000_000;

/// Dirty pages up to this much are reset by copying, which is cheaper than faulting them in again. The smallest
/// Python tool writes to between 2 and 3 MiB.
pub const KEEP_RESIDENT: usize = 4 << 20;
/// This many idle slots keep those pages.
const WARM_SLOTS: u32 = 32;

/// A JavaScript engine needs this much to recurse as deep as Node does. Only the part that is used takes memory.
const GUEST_STACK: usize = 8 << 20;
/// The host's own functions run on the same stack.
const HOST_STACK: usize = 1536 << 10;

/// A guest of WASI 0.3 needs a stack for each of its tasks that waits in a function which is not async.
const ASYNC_STACKS: u32 = 8;

/// Under a lower limit on address space than this, memories get no reservation of 4 GiB.
const AMPLE_ADDRESS_SPACE: u64 = 16 << 40;

/// How Wasmtime is set up. Code runs only on the kind of engine that has compiled it.
///
/// The server's own process has the standard engine alone. The others are less proven, so they stay in confined children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum EngineKind {
    /// Cranelift, which optimises.
    #[default]
    Standard,
    /// Winch, which compiles several times as fast. Its code is slower, and has had sandbox escapes.
    Baseline,
    /// Cranelift with the async functions and streams of WASI 0.3. Wasmtime calls its support for that experimental.
    Async,
}

/// An engine with room for `calls` cells at once. Compiled code suits it whatever `calls` is.
pub fn engine(kind: EngineKind, calls: usize) -> anyhow::Result<Engine> {
    let mut config = Config::new();
    config
        .strategy(if kind == EngineKind::Baseline { Strategy::Winch } else { Strategy::Cranelift })
        .concurrency_support(kind == EngineKind::Async)
        .epoch_interruption(true)
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(GUEST_STACK + HOST_STACK)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(32.try_into().ok())
        .native_unwind_info(cfg!(windows));
    // The compiler's process inherits the limit, so it comes to the same settings.
    if let Some(limit) = system::address_space_limit().filter(|limit| (*limit as u64) < AMPLE_ADDRESS_SPACE) {
        tracing::warn!("calls will be slower, as `ulimit -v` leaves no address space for a pool of instances");
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(limit as u64 / 512);
        return Ok(Engine::new(&config)?);
    }
    config.allocation_strategy(InstanceAllocationStrategy::Pooling(pool(kind, calls)));
    Engine::new(&config).or_else(|error| {
        tracing::warn!("calls will be slower, as there is no address space for a pool of instances: {error:#}");
        config.allocation_strategy(InstanceAllocationStrategy::OnDemand);
        Ok(Engine::new(&config)?)
    })
}

fn pool(kind: EngineKind, calls: usize) -> PoolingAllocationConfig {
    // Each thread of the two lanes may keep one cell beside those of running calls.
    let threads = 2 * system::cores();
    let cells = u32::try_from(calls + threads).unwrap_or(u32::MAX);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(cells)
        .total_stacks(cells.saturating_mul(if kind == EngineKind::Async { ASYNC_STACKS } else { 1 }))
        .total_gc_heaps(cells)
        .total_core_instances(cells.saturating_mul(MAX_INSTANCES))
        .total_memories(cells.saturating_mul(MAX_MEMORIES + 1))
        .total_tables(cells.saturating_mul(MAX_TABLES))
        .max_core_instances_per_component(MAX_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(64 << 20)
        .max_component_instance_size(64 << 20)
        .max_unused_warm_slots(WARM_SLOTS)
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(KEEP_RESIDENT / 8)
        .pagemap_scan(Enabled::Auto);
    if !PoolingAllocationConfig::is_pagemap_scan_available() {
        tracing::info!("calls will be a little slower, as this system has no PAGEMAP_SCAN (Linux 6.7 or later)");
    }
    pool
}
