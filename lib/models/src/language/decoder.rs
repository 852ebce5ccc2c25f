//! What a decoder carries from one step to the next.

use std::collections::HashMap;
use std::sync::Arc;

use ort::memory::Allocator;
use ort::session::Session;
use ort::value::{DynValue, Tensor};
use scanpath_engine::error::{Error, Result};

use crate::runtime::{Runtime, failed};

/// The inputs that outlast a step, which stay on the device. Output `present.NAME` becomes `past.NAME`.
/// A clone shares them, and goes on by itself.
#[derive(Clone)]
pub struct DecoderState(Vec<(String, Arc<DynValue>)>);

impl DecoderState {
    /// The state before the first token. `fixed` has further inputs that every step gets unchanged, and the
    /// initial KV cache if there is one.
    pub fn new(decoder: &Session, fixed: Vec<(String, DynValue)>) -> Result<Self> {
        let mut kept = fixed;
        for input in decoder.inputs().iter().filter(|input| input.name().starts_with("past.")) {
            if kept.iter().any(|(name, _)| name == input.name()) {
                continue;
            }
            let shape = input.dtype().tensor_shape().into_iter().flat_map(|shape| shape.iter());
            let shape = Vec::from_iter(shape.map(|&size| size.max(0)));
            let empty = Tensor::<f32>::new(&Allocator::default(), shape).map_err(failed)?;
            kept.push((input.name().to_owned(), empty.into_dyn()));
        }
        Ok(Self(kept.into_iter().map(|(name, value)| (name, Arc::new(value))).collect()))
    }

    /// Runs `decoder` on this step's own inputs, and gives the `wanted` outputs.
    pub fn step<const N: usize>(
        &mut self,
        runtime: &Runtime,
        decoder: &mut Session,
        own: &[(&str, DynValue)],
        wanted: [&str; N],
    ) -> Result<[Vec<f32>; N]> {
        let kept = self.0.iter().map(|(name, value)| (name.as_str(), &**value));
        let inputs = own.iter().map(|(name, value)| (*name, value)).chain(kept);
        let mut outputs: HashMap<_, _> = runtime.run(decoder, inputs, &wanted)?.into_iter().collect();
        let mut take = |name: &str| {
            outputs.remove(name).ok_or_else(|| Error::input(format!("decoder.onnx has no output `{name}`")))
        };
        for (name, value) in self.0.iter_mut().filter(|(name, _)| name.starts_with("past.")) {
            *value = take(&name.replacen("past", "present", 1))?.into();
        }
        let mut results = wanted.map(|_| Vec::new());
        for (result, name) in results.iter_mut().zip(wanted) {
            *result = take(name)?.try_extract_tensor::<f32>().map_err(failed)?.1.to_vec();
        }
        Ok(results)
    }
}
