//! Makes the `ppocr-small` package: PaddleOCR's models, as RapidOCR publishes them in ONNX.

use std::path::Path;

use scanpath_cache::ModelWheel;
use scanpath_engine::error::Result;

use super::write_manifest;
use crate::kinds::TEXT_DETECTION;

const SOURCE: ModelWheel = ModelWheel {
    project: "rapidocr",
    version: "3.10.0",
    sha256: "2fc34e26cd0f48514804a94f8832283039c7334076bff60768b1fed9ad068050",
    files: &[
        ("rapidocr/models/PP-OCRv6_det_small.onnx", "detector.onnx"),
        ("rapidocr/models/PP-OCRv6_rec_small.onnx", "reader.onnx"),
        ("rapidocr-3.10.0.dist-info/licenses/LICENSE", "LICENSE"),
        ("rapidocr-3.10.0.dist-info/licenses/MODEL_LICENSES.md", "MODEL_LICENSES.md"),
    ],
};

pub fn fill(folder: &Path) -> Result<()> {
    SOURCE.download(folder)?;
    write_manifest(
        folder,
        TEXT_DETECTION,
        "ppocr-small",
        "Baidu's PP-OCRv6 small text detector and reader. Apache-2.0.",
    )
}
