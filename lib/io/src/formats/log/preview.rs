//! A frame of a run log's preview, in Foxglove's schema.

use prost::Message as _;
use scanpath_engine::data::Time;

pub const SCHEMA: &str = "foxglove.CompressedVideo";
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/foxglove.bin"));

#[derive(prost::Message)]
struct Timestamp {
    #[prost(int64, tag = "1")]
    seconds: i64,
    #[prost(int32, tag = "2")]
    nanos: i32,
}

#[derive(prost::Message)]
struct CompressedVideo {
    #[prost(message, tag = "1")]
    timestamp: Option<Timestamp>,
    #[prost(string, tag = "2")]
    frame_id: String,
    #[prost(bytes, tag = "3")]
    data: Vec<u8>,
    #[prost(string, tag = "4")]
    format: String,
}

pub fn record(camera: &str, time: Time, h264: Vec<u8>) -> Vec<u8> {
    let time = time.since(Time::ZERO);
    let timestamp = Some(Timestamp { seconds: time.as_secs() as i64, nanos: time.subsec_nanos() as i32 });
    CompressedVideo { timestamp, frame_id: camera.to_owned(), data: h264, format: "h264".to_owned() }
        .encode_to_vec()
}
