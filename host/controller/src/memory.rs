//! The process's memory. Compiling a plugin or a large sync takes far more than idling, and glibc would keep it.

pub fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split("VmRSS:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
pub fn keep_giving_back() {
    const PERIOD: std::time::Duration = std::time::Duration::from_secs(10);
    // Left alone, both grow with the largest block ever freed, until each thread's heap may keep 64 MiB at its top,
    // where `malloc_trim` does not look. And each heap keeps gaps that only its own threads can fill.
    let heaps = std::thread::available_parallelism().map_or(1, usize::from).min(8) as i32;
    for (setting, value) in
        [(libc::M_TRIM_THRESHOLD, 256 << 10), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_ARENA_MAX, heaps)]
    {
        // SAFETY: it takes no pointer, and any thread may call it.
        unsafe { libc::mallopt(setting, value) };
    }
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(PERIOD);
            // SAFETY: as above.
            unsafe { libc::malloc_trim(0) };
        }
    });
}
