//! Wasmtime's settings, each with its reason.

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

/// Half of a default thread's stack, which leaves the rest to the host's own frames.
const STACK_BYTES: usize = 1 << 20;

/// What the process is going to do, which decides what is worth setting up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// A render or two, then exit.
    Command,
    /// Any number of renders. At most this many plugins run at once; others wait their turn.
    Service { concurrency: u32 },
}

pub fn new(lifetime: Lifetime) -> wasmtime::Result<Engine> {
    // `ulimit -s` can leave the main thread less than that, and overflowing it would abort the process.
    let stack_bytes = getrlimit(Resource::Stack).current.map_or(STACK_BYTES, |all| STACK_BYTES.min(all as usize / 2));
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(stack_bytes)
        // The two places where WASM may differ between processors.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        // Nothing reads backtraces, and their tables are half of the compiled code that each start must verify.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    // An instance reserves 4 GiB of address space so that its code needs no bounds checks. Under `ulimit -v`,
    // pay for the checks and map only what is used.
    if getrlimit(Resource::As).current.is_some() {
        return Engine::new(config.memory_reservation(0).memory_reservation_for_growth(64 << 20));
    }
    let Lifetime::Service { concurrency } = lifetime else { return Engine::new(&config) };

    // Each stage may call one inner stage.
    let concurrency = concurrency * 2;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(concurrency)
        // A Rust component is a few core modules: the plugin and the shims around its imports. Python's has dozens.
        .total_core_instances(concurrency * 64)
        .total_memories(concurrency)
        .total_tables(concurrency * 4)
        .max_memories_per_component(1)
        .max_tables_per_component(4)
        .max_core_instances_per_component(64)
        .table_elements(super::limits::MAX_TABLE_ELEMENTS)
        // All that WASM can address. Each plugin's own limit is enforced as it grows.
        .max_memory_size(4 << 30)
        // Few warm slots, each keeping a usual render's pages: reuse without page faults, at little idle cost.
        .max_unused_warm_slots(4)
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        .pagemap_scan(wasmtime::Enabled::Auto);
    // A pool reserves gigabytes of address space, which strict overcommit may deny.
    Engine::new(config.clone().allocation_strategy(InstanceAllocationStrategy::Pooling(pool))).or_else(|why| {
        tracing::warn!(error = %why, "cannot reserve the instance pool; allocating each instance instead");
        Engine::new(&config)
    })
}
