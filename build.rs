//! Compiles the gRPC contract, with no need for `protoc`.

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto/scanpath/v1");
    // The page is embedded by a macro that does not watch its folder.
    println!("cargo::rerun-if-changed=src/server/viewer/page");
    let descriptors = protox::compile(["scanpath/v1/scanpath.proto"], ["proto"])?;
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    // The viewer speaks JSON.
    let service = tonic_prost_build::configure()
        .btree_map(".")
        .type_attribute(".", "#[derive(serde::Serialize, serde::Deserialize)]")
        .message_attribute(".", "#[serde(default)]")
        .enum_attribute(".", r#"#[serde(rename_all = "snake_case")]"#);
    Ok(service.compile_fds(descriptors)?)
}
