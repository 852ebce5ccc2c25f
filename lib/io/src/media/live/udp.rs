//! Keeps UDP sockets from losing datagrams, and counts those that they lose all the same.

use std::os::unix::fs::MetadataExt;

use gst::prelude::*;
use gstreamer as gst;

/// Linux gives no more than `net.core.rmem_max`, unless the process is privileged.
pub const BUFFER_BYTES: i32 = 8 << 20;

fn sources(pipeline: &gst::Pipeline) -> impl Iterator<Item = gst::Element> + use<> {
    let all = pipeline.iterate_recurse().into_iter().flatten();
    all.filter(|element| element.factory().is_some_and(|factory| factory.name() == "udpsrc"))
}

/// Gives a large buffer to each UDP source that the user has given none.
pub fn enlarge_buffers(pipeline: &gst::Pipeline) {
    for source in sources(pipeline).filter(|source| source.property::<i32>("buffer-size") == 0) {
        source.set_property("buffer-size", BUFFER_BYTES);
    }
}

/// How many datagrams the pipeline's sockets have had no room for. Only Linux tells.
pub fn dropped(pipeline: &gst::Pipeline) -> usize {
    let of_source = |source: gst::Element| {
        let socket = source.property_value("used-socket").get::<Option<gst::glib::Object>>().ok()??;
        let inode = std::fs::metadata(format!("/proc/self/fd/{}", socket.property::<i32>("fd"))).ok()?.ino();
        ["/proc/net/udp", "/proc/net/udp6"].into_iter().find_map(|table| {
            std::fs::read_to_string(table).ok()?.lines().find_map(|row| {
                let cells = Vec::from_iter(row.split_whitespace());
                let [own, drops] = [9, 12].map(|column| cells.get(column)?.parse::<u64>().ok());
                drops.filter(|_| own == Some(inode))
            })
        })
    };
    sources(pipeline).filter_map(of_source).sum::<u64>() as usize
}
