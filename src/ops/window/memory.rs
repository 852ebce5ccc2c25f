//! Refuses windows that the machine has no room for, before it runs out.

use std::sync::LazyLock;

use rlimit::Resource;

use crate::error::{Error, Result};

/// While one window is filled, another waits and a third is used.
const AT_ONCE: u64 = 3;

/// The least of the machine's memory, its container's and the process's own limits, in bytes.
static MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let number_in =
        |path| std::fs::read_to_string(path).ok()?.split_whitespace().find_map(|it| it.parse().ok());
    let machine = number_in("/proc/meminfo").map(|kibibytes: u64| kibibytes << 10);
    let own = [Resource::DATA, Resource::AS].map(|limit| limit.get_soft().ok());
    [machine, number_in("/sys/fs/cgroup/memory.max")]
        .into_iter()
        .chain(own)
        .flatten()
        .min()
        .unwrap_or(u64::MAX)
});

/// For `count` pictures of `each` bytes in one window, and `more` that are held beside it.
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
