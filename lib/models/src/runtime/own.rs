//! An ONNX model that a user's operator brings.

use std::collections::BTreeMap;
use std::path::Path;

use ort::session::Session;
use scanpath_engine::error::Result;

use super::{Runtime, failed};
use crate::compute::Device;

/// An array of 32-bit floats.
#[derive(Debug, Clone, PartialEq)]
pub struct Tensor {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// In row-major order.
    pub values: Vec<f32>,
}

/// An ONNX model whose inputs and outputs are 32-bit floats, on the run's device.
pub struct Model(Session);

impl Model {
    #[doc(hidden)]
    pub fn load(path: &Path, device: &Device) -> Result<Self> {
        Self::on(&Runtime::on(device)?, path)
    }

    pub(crate) fn on(runtime: &Runtime, path: &Path) -> Result<Self> {
        runtime.load(path).map(Self)
    }

    /// Gives each of its outputs by name. It blocks, so call it on a thread.
    pub fn run<'a>(
        &mut self,
        inputs: impl IntoIterator<Item = (&'a str, Tensor)>,
    ) -> Result<BTreeMap<String, Tensor>> {
        let input =
            |(name, Tensor { shape, values })| Ok((name, ort::value::Tensor::from_array((shape, values))?));
        let inputs: Vec<(&str, _)> =
            inputs.into_iter().map(input).collect::<ort::Result<_>>().map_err(failed)?;
        let output = |(name, value): (&str, ort::value::DynValue)| {
            let (shape, values) = value.try_extract_tensor::<f32>().map_err(failed)?;
            let shape = shape.iter().map(|&length| length as usize).collect();
            Ok((name.to_owned(), Tensor { shape, values: values.to_vec() }))
        };
        self.0.run(inputs).map_err(failed)?.into_iter().map(output).collect()
    }
}
