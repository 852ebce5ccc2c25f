//! Native libraries, taken out of their publishers' Python wheels.
//! Python itself is not needed.

use std::env::consts::{ARCH, OS};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use zip::ZipArchive;

use crate::entry;
use crate::package_index::fetch_wheel;

pub struct Wheel {
    pub(super) project: &'static str,
    pub version: &'static str,
    /// For each `OS-ARCH`: the SHA-256 of its wheel.
    pub(super) builds: &'static [(&'static str, &'static str)],
}

pub const ONNX_RUNTIME: Wheel = Wheel {
    project: "onnxruntime",
    version: "1.32.0",
    builds: &[
        ("linux-x86_64", "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8"),
        ("linux-aarch64", "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054"),
        ("macos-aarch64", "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e"),
    ],
};

/// A driver can only load PTX from an NVRTC that is no newer than itself, so an old version is pinned on the
/// platforms that have one.
pub const NVRTC: Wheel = match cfg!(target_arch = "aarch64") {
    false => Wheel {
        project: "nvidia-cuda-nvrtc-cu12",
        version: "12.2.140",
        builds: &[("linux-x86_64", "b1cdcae6443cb7cdcfb5d1bf51896a148c9f82f9e65b27db9ab095eaed689aa7")],
    },
    true => Wheel {
        project: "nvidia-cuda-nvrtc",
        version: "13.0.88",
        builds: &[("linux-aarch64", "d27f20a0ca67a4bb34268a5e951033496c5b74870b868bacd046b1b8e0c3267b")],
    },
};

/// It holds liblsl, which is under the MIT licence.
pub const LSL: Wheel = Wheel {
    project: "pylsl",
    version: "1.20.1",
    builds: &[
        ("linux-x86_64", "7e7a8c0b4afe8b747910da17c759f5087953db188447930dfb44ddece5282951"),
        ("macos-aarch64", "7ba8843d04346dbce628ada464a9255bf0d1b581c264be941128a9c418000005"),
    ],
};

impl Wheel {
    pub fn name(&self) -> String {
        format!("{}-{}", self.project, self.version)
    }

    /// Whether its publisher builds it for this kind of machine.
    pub fn exists_here(&self) -> bool {
        self.checksum().is_some()
    }

    fn checksum(&self) -> Option<&str> {
        let found = self.builds.iter().find(|(machine, _)| *machine == format!("{OS}-{ARCH}"));
        found.map(|&(_, sha256)| sha256)
    }

    /// The folder of its libraries, if they have been fetched.
    pub fn find(&self) -> Option<PathBuf> {
        entry::find(&format!("libraries/{}", self.name()))
    }

    /// The folder of its libraries, which are fetched first if need be.
    pub fn ensure(&self) -> Result<PathBuf> {
        entry::ensure(&format!("libraries/{}", self.name()), |folder| {
            let sha256 = self
                .checksum()
                .ok_or_else(|| Error::failed(format!("it is not built for {OS} on {ARCH}")))?;
            let wheel = fetch_wheel(self.project, self.version, sha256, folder)?;
            unpack(wheel, folder).map_err(|cause| Error::writing(folder, cause))
        })
    }
}

/// Copies the shared libraries and the licences out of a wheel, side by side.
fn unpack(mut archive: ZipArchive<File>, folder: &Path) -> io::Result<()> {
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let Some(name) = member.enclosed_name().and_then(|path| Some(path.file_name()?.to_str()?.to_owned()))
        else {
            continue;
        };
        let is_library = name.starts_with("lib")
            && (name.contains(".so") || name.ends_with(".dylib"))
            && !name.contains(".alt.");
        if member.is_file() && (is_library || name.to_lowercase().starts_with("license")) {
            let mut file = File::create(folder.join(name))?;
            io::copy(&mut member, &mut file)?;
            file.sync_all()?;
        }
    }
    Ok(())
}
