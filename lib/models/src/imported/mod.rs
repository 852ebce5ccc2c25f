//! Runs a user's own ONNX model on pictures or clips, from what the file says of itself.

pub mod boxes;
mod inputs;
mod signature;

use std::path::Path;
use std::sync::Arc;

use ort::session::Session;
use ort::value::DynValue;
use scanpath_engine::data::{Picture, Rect, Size};
use scanpath_engine::error::{Error, Result};

use crate::compute::{Compute, Device, Preparation};
use crate::labels::vectors::softmax;
use crate::runtime::own::Tensor;
use crate::runtime::{Runtime, failed};
use inputs::Axes;
pub use inputs::Inputs;
pub use signature::{Port, Signature};

/// The grey that YOLO models are trained to see around a picture.
const PADDING: f32 = 114.0;
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

/// What is done to pixels before the model gets them.
#[derive(Clone, Copy)]
pub struct Scaling {
    pub size: Size,
    /// For R, G and B from 0 to 1.
    pub mean: [f32; 3],
    pub std: [f32; 3],
}

/// Which `part` of a picture the model sees, and the `place` in its input that this is scaled to.
#[derive(Clone, Copy)]
pub struct View {
    pub part: Rect,
    pub place: Rect,
}

/// One picture or one clip, ready for the model.
pub struct Sample {
    frames: usize,
    pixels: Vec<f32>,
    maps: Vec<f32>,
}

/// What the model gave for one sample: each output by its name, without the axis of the batch.
pub type Outputs = Vec<(String, Tensor)>;

pub struct ImportedModel {
    session: Session,
    compute: Arc<dyn Compute>,
    pub inputs: Inputs,
    scaling: Scaling,
}

/// `values` as `[rows][columns][block]`, made `[columns][rows][block]`.
fn transposed(values: &[f32], rows: usize, block: usize) -> Vec<f32> {
    let columns = values.len() / rows / block;
    let starts = (0..columns).flat_map(|column| (0..rows).map(move |row| (row * columns + column) * block));
    starts.flat_map(|start| &values[start..start + block]).copied().collect()
}

/// `scores` as probabilities. They are logits, unless they are probabilities already.
pub fn probabilities(scores: &[f32]) -> Vec<f32> {
    let are_shares = scores.iter().all(|score| (0.0..=1.0).contains(score))
        && (scores.iter().sum::<f32>() - 1.0).abs() < 1e-3;
    let mut shares = scores.to_vec();
    if !are_shares {
        softmax(&mut shares);
    }
    shares
}

impl ImportedModel {
    pub fn load(path: &Path, inputs: Inputs, scaling: Scaling, device: &Device) -> Result<Self> {
        let session = Runtime::on(device)?.load(path)?;
        Ok(Self { session, compute: device.compute.clone(), inputs, scaling })
    }

    /// The size at which it takes maps, if it takes any.
    pub fn map_size(&self) -> Option<Size> {
        self.inputs.maps.as_ref().map(|maps| self.inputs.size_of(maps).unwrap_or(self.scaling.size))
    }

    /// The planes of the model's channels for one picture.
    fn planes(&self, picture: &Picture, View { part, place }: View) -> Result<Vec<f32>> {
        let Scaling { size, mean, std } = self.scaling;
        let scale = std.map(|std| 1.0 / (255.0 * std));
        let offset = [0, 1, 2].map(|channel| -mean[channel] / std[channel]);
        let mut planes = vec![0.0; 3 * place.size.area()];
        self.compute.prepare(
            picture,
            &Preparation { crop: part, size: place.size, scale, offset },
            &mut planes,
        )?;
        if place.size != size {
            let mut padded = Vec::with_capacity(3 * size.area());
            for (channel, plane) in planes.chunks_exact(place.size.area()).enumerate() {
                let corner = padded.len() + (place.y * size.width + place.x) as usize;
                padded.resize(padded.len() + size.area(), PADDING * scale[channel] + offset[channel]);
                let rows = padded[corner..].chunks_mut(size.width as usize);
                for (row, line) in rows.zip(plane.chunks_exact(place.size.width as usize)) {
                    row[..line.len()].copy_from_slice(line);
                }
            }
            planes = padded;
        }
        if self.inputs.channels() == 1 {
            let grey =
                |pixel| (0..3).map(|channel| LUMA[channel] * planes[channel * size.area() + pixel]).sum();
            planes = (0..size.area()).map(grey).collect();
        }
        Ok(planes)
    }

    /// Prepares one picture, or the frames of one clip. `maps` has a map of [`Self::map_size`] for each.
    pub fn prepare(&self, pictures: &[(&Picture, View)], maps: Vec<f32>) -> Result<Sample> {
        let frames = pictures.len();
        if let Some(wanted) = self.inputs.frames().filter(|&wanted| wanted != frames) {
            let fault =
                format!("the model takes {wanted} frames, not {frames}; give the window `frames: {wanted}`");
            return Err(Error::input(fault));
        }
        let planes = pictures.iter().map(|&(picture, view)| self.planes(picture, view));
        let planes = planes.collect::<Result<Vec<_>>>()?.concat();
        let pixels = match self.inputs.axes {
            Axes::ChannelsFirst | Axes::FramesThenChannels => planes,
            Axes::ChannelsLast => transposed(&planes, self.inputs.channels(), 1),
            Axes::ChannelsThenFrames => transposed(&planes, frames, self.scaling.size.area()),
        };
        Ok(Sample { frames, pixels, maps })
    }

    /// The shape of `port` for `count` samples of this many `frames`, each of this `size` and these `channels`.
    fn shape(&self, port: &Port, [count, frames, channels]: [usize; 3], size: Size) -> Vec<usize> {
        let mut shape = vec![count];
        shape.extend(self.inputs.takes_clips().then_some(frames));
        shape.extend([size.height as usize, size.width as usize]);
        if shape.len() < port.shape.len() {
            shape.insert(self.inputs.channel_axis(), channels);
        }
        shape
    }

    fn tensors(&self, batch: &[Sample], count: usize) -> ort::Result<Vec<(String, DynValue)>> {
        let frames = batch[0].frames;
        // A model with a fixed batch gets the last sample again to fill it.
        let filled = || batch.iter().chain(batch.last().into_iter().cycle()).take(count);
        let tensor = |port: &Port, channels, size, part: fn(&Sample) -> &[f32]| {
            let shape = self.shape(port, [count, frames, channels], size);
            let values = Vec::from_iter(filled().map(part)).concat();
            Ok((port.name.clone(), ort::value::Tensor::from_array((shape, values))?.into_dyn()))
        };
        let Inputs { pictures, maps, mask, .. } = &self.inputs;
        let mut tensors = vec![tensor(pictures, self.inputs.channels(), self.scaling.size, |it| &it.pixels)];
        tensors.extend(
            maps.as_ref().zip(self.map_size()).map(|(port, size)| tensor(port, 1, size, |it| &it.maps)),
        );
        if let Some(mask) = mask {
            let shape =
                self.shape(mask, [count, frames, 1], self.inputs.size_of(mask).unwrap_or(self.scaling.size));
            let ones = vec![1_i64; shape.iter().product()];
            tensors.push(Ok((mask.name.clone(), ort::value::Tensor::from_array((shape, ones))?.into_dyn())));
        }
        tensors.into_iter().collect()
    }

    /// Runs the `samples`, in as few passes as the model allows.
    pub fn run(&mut self, samples: &[Sample]) -> Result<Vec<Outputs>> {
        let fixed = self.inputs.pictures.shape[0];
        let alike = samples.chunk_by(|a, b| a.frames == b.frames);
        let mut all = Vec::new();
        for batch in alike.flat_map(|alike| alike.chunks(fixed.unwrap_or(alike.len()))) {
            let count = fixed.unwrap_or(batch.len());
            let tensors = self.tensors(batch, count).map_err(failed)?;
            let mut results = vec![Outputs::new(); batch.len()];
            for (name, value) in self.session.run(tensors).map_err(failed)? {
                let whole = as_floats(name, &value)?;
                let shape = match &whole.shape[..] {
                    [first, rest @ ..] if *first == count => rest,
                    all if count == 1 => all,
                    _ => {
                        return Err(Error::input(format!("its output `{name}` has no row for each picture")));
                    }
                };
                let length: usize = shape.iter().product();
                for (index, outputs) in results.iter_mut().enumerate() {
                    let values = whole.values[index * length..][..length].to_vec();
                    outputs.push((name.to_owned(), Tensor { shape: shape.to_vec(), values }));
                }
            }
            all.extend(results);
        }
        Ok(all)
    }
}

fn as_floats(name: &str, value: &DynValue) -> Result<Tensor> {
    let floats = value.try_extract_tensor::<f32>().map(|(shape, values)| (shape, values.to_vec()));
    let integers = || {
        let (shape, values) = value.try_extract_tensor::<i64>()?;
        ort::Result::<_>::Ok((shape, values.iter().map(|&value| value as f32).collect()))
    };
    let (shape, values) = floats.or_else(|_| integers()).map_err(|_| {
        Error::input(format!("its output `{name}` holds neither 32-bit floats nor 64-bit integers"))
    })?;
    Ok(Tensor { shape: shape.iter().map(|&length| length as usize).collect(), values })
}
