//! ONNX Runtime's builds for NVIDIA GPUs, each with the CUDA libraries that it loads.

use scanpath_engine::error::Result;

use super::entry::preload;
use super::wheels::Wheel;

pub struct CudaBuild {
    /// The major version of CUDA, which the driver must know.
    pub cuda: i32,
    pub onnx_runtime: Wheel,
    /// Each wheel with its libraries, in an order that they load in.
    libraries: &'static [(Wheel, &'static [&'static str])],
}

/// The newest comes first.
const BUILDS: [CudaBuild; 2] = [
    CudaBuild {
        cuda: 13,
        onnx_runtime: Wheel {
            project: "onnxruntime-gpu",
            version: "1.32.0",
            builds: &[("linux-x86_64", "09637f3e38a1addc308dec5ef825a36eeb786e9615f45ec76aa29909df5cdd36")],
        },
        libraries: &[
            (
                Wheel {
                    project: "nvidia-cuda-runtime",
                    version: "13.0.96",
                    builds: &[(
                        "linux-x86_64",
                        "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
                    )],
                },
                &["libcudart.so.13"],
            ),
            (
                Wheel {
                    project: "nvidia-cublas",
                    version: "13.1.0.3",
                    builds: &[(
                        "linux-x86_64",
                        "ee8722c1f0145ab246bccb9e452153b5e0515fd094c3678df50b2a0888b8b171",
                    )],
                },
                &["libcublasLt.so.13", "libcublas.so.13"],
            ),
            (
                Wheel {
                    project: "nvidia-curand",
                    version: "10.4.0.35",
                    builds: &[(
                        "linux-x86_64",
                        "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc",
                    )],
                },
                &["libcurand.so.10"],
            ),
            // cuDNN compiles some of its kernels, with the NVRTC of its own major version of CUDA.
            (
                Wheel {
                    project: "nvidia-cuda-nvrtc",
                    version: "13.0.88",
                    builds: &[(
                        "linux-x86_64",
                        "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575",
                    )],
                },
                &["libnvrtc-builtins.so.13.0", "libnvrtc.so.13"],
            ),
            (
                Wheel {
                    project: "nvidia-cudnn-cu13",
                    version: "9.19.0.56",
                    builds: &[(
                        "linux-x86_64",
                        "d20e1734305e9d68889a96e3f35094d733ff1f83932ebe462753973e53a572bf",
                    )],
                },
                &["libcudnn.so.9"],
            ),
        ],
    },
    CudaBuild {
        cuda: 12,
        onnx_runtime: Wheel {
            project: "onnxruntime-gpu",
            version: "1.26.0",
            builds: &[("linux-x86_64", "3c01119ed4d9449d60367fa8ccffcd02bd3fe736754284e4b198d131f54edad6")],
        },
        libraries: &[
            (
                Wheel {
                    project: "nvidia-cuda-runtime-cu12",
                    version: "12.8.90",
                    builds: &[(
                        "linux-x86_64",
                        "adade8dcbd0edf427b7204d480d6066d33902cab2a4707dcfc48a2d0fd44ab90",
                    )],
                },
                &["libcudart.so.12"],
            ),
            (
                Wheel {
                    project: "nvidia-cublas-cu12",
                    version: "12.8.4.1",
                    builds: &[(
                        "linux-x86_64",
                        "8ac4e771d5a348c551b2a426eda6193c19aa630236b418086020df5ba9667142",
                    )],
                },
                &["libcublasLt.so.12", "libcublas.so.12"],
            ),
            (
                Wheel {
                    project: "nvidia-curand-cu12",
                    version: "10.3.9.90",
                    builds: &[(
                        "linux-x86_64",
                        "b32331d4f4df5d6eefa0554c565b626c7216f87a06a4f56fab27c3b68a830ec9",
                    )],
                },
                &["libcurand.so.10"],
            ),
            (
                Wheel {
                    project: "nvidia-cufft-cu12",
                    version: "11.3.3.83",
                    builds: &[(
                        "linux-x86_64",
                        "4d2dd21ec0b88cf61b62e6b43564355e5222e4a3fb394cac0db101f2dd0d4f74",
                    )],
                },
                &["libcufft.so.11"],
            ),
            (
                Wheel {
                    project: "nvidia-cudnn-cu12",
                    version: "9.10.2.21",
                    builds: &[(
                        "linux-x86_64",
                        "949452be657fa16687d0930933f032835951ef0892b37d2d53824d1a84dc97a8",
                    )],
                },
                &["libcudnn.so.9"],
            ),
        ],
    },
];

impl CudaBuild {
    /// The builds that a driver for CUDA version `driver` can run. The oldest build is always included.
    fn usable(driver: Option<i32>) -> impl Iterator<Item = &'static Self> {
        BUILDS.iter().filter(move |build| build.cuda <= driver.unwrap_or(0).max(BUILDS[1].cuda))
    }

    /// The newest build that a driver for CUDA version `driver` can run.
    pub fn best(driver: Option<i32>) -> &'static Self {
        Self::usable(driver).next().expect("the oldest is always among them")
    }

    /// The newest usable build whose wheels are all in the cache.
    pub fn fetched(driver: Option<i32>) -> Option<&'static Self> {
        Self::usable(driver).find(|build| build.wheels().all(|wheel| wheel.find().is_some()))
    }

    pub fn wheels(&self) -> impl Iterator<Item = &Wheel> {
        self.libraries.iter().map(|(wheel, _)| wheel).chain([&self.onnx_runtime])
    }

    /// Loads the CUDA libraries, which are fetched first if need be.
    pub fn preload(&self) -> Result<()> {
        self.libraries.iter().try_for_each(|(wheel, names)| preload(&wheel.ensure()?, names))
    }
}

#[test]
fn a_driver_gets_no_build_that_is_newer_than_itself() {
    assert_eq!(
        [None, Some(12), Some(13), Some(14)].map(|driver| CudaBuild::best(driver).cuda),
        [12, 12, 13, 13]
    );
}
