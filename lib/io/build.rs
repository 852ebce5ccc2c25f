//! Compiles the run log's schemas, with no need for `protoc`.

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    let video = protox::compile(["foxglove/CompressedVideo.proto"], ["proto"])?;
    std::fs::write(out.join("foxglove.bin"), video.encode_to_vec())?;
    let log = protox::compile(["scanpath/log/v1/log.proto"], ["proto"])?;
    std::fs::write(out.join("log.bin"), log.encode_to_vec())?;
    Ok(tonic_prost_build::configure().compile_fds(log)?)
}
