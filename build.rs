//! Compiles the gRPC contract, the run log's schemas and ONNX's, with no need for `protoc`.

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    // These are embedded by a macro that does not watch its folders.
    println!("cargo::rerun-if-changed=src/server/viewer/page");
    println!("cargo::rerun-if-changed=models/ultrasound");
    let descriptors = protox::compile(["scanpath/v1/scanpath.proto"], ["proto"])?;
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    let log = protox::compile(["scanpath/log/v1/log.proto"], ["proto"])?;
    std::fs::write(out.join("log.bin"), log.encode_to_vec())?;
    tonic_prost_build::configure().compile_fds(log)?;
    let video = protox::compile(["foxglove/CompressedVideo.proto"], ["proto"])?;
    std::fs::write(out.join("foxglove.bin"), video.encode_to_vec())?;
    // This leaves out the schema's comments, which rustdoc would take for tests.
    let onnx = protox::Compiler::new(["proto"])?.open_file("onnx/onnx.proto")?.file_descriptor_set();
    tonic_prost_build::configure().compile_fds(onnx)?;
    // The viewer speaks JSON.
    let service = tonic_prost_build::configure()
        .btree_map(".")
        .type_attribute(".", "#[derive(serde::Serialize, serde::Deserialize)]")
        .message_attribute(".", "#[serde(default)]")
        .enum_attribute(".", r#"#[serde(rename_all = "snake_case")]"#);
    Ok(service.compile_fds(descriptors)?)
}
