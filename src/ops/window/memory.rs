//! Refuses windows that the machine has no room for, before it runs out.

use std::sync::LazyLock;

use rlimit::Resource;
use scanpath_engine::error::{Error, Result};

/// While one window is filled, another waits and a third is used.
const AT_ONCE: u64 = 3;

/// The least of the machine's memory, its container's and the process's own limits, in bytes.
static MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let machine = sysinfo::System::new().map_or(u64::MAX, |mut system| {
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |container| container.total_memory)
    });
    let own = [Resource::DATA, Resource::AS].into_iter().filter_map(|limit| limit.get_soft().ok());
    own.fold(machine, u64::min)
});

/// Checks that there is room for windows of `count` pictures of `each` bytes, and for `more` pictures
/// besides.
pub fn check(count: usize, more: usize, each: usize) -> Result<()> {
    let needed = (AT_ONCE * count as u64 + more as u64).saturating_mul(each as u64);
    if needed <= *MEMORY {
        return Ok(());
    }
    Err(Error::input(format!(
        "its windows would need {:.1} GB of memory, over the limit of {:.1} GB that there is; give it fewer \
         `frames`, a smaller `size` or a longer `step`, or crop the video",
        needed as f64 / 1e9,
        *MEMORY as f64 / 1e9
    )))
}
