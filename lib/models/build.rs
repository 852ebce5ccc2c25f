//! Compiles ONNX's schema, with no need for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    // The bundled model is embedded by a macro that does not watch its folder.
    println!("cargo::rerun-if-changed=ultrasound");
    // This leaves out the schema's comments, which rustdoc would take for tests.
    let onnx = protox::Compiler::new(["proto"])?.open_file("onnx/onnx.proto")?.file_descriptor_set();
    Ok(tonic_prost_build::configure().compile_fds(onnx)?)
}
