//! How a user's model wants its pictures.

use scanpath_engine::data::Size;

use super::signature::Port;
use crate::runtime::onnx::DataType;

const MAPS: &str = "maps";
/// The input of Hugging Face's detectors that says which pixels are not padding.
const MASK: &str = "pixel_mask";

/// The order of the picture input's axes, after that of the batch.
#[derive(Clone, Copy, PartialEq)]
pub enum Axes {
    ChannelsFirst,
    ChannelsLast,
    FramesThenChannels,
    ChannelsThenFrames,
}

#[derive(Clone)]
pub struct Inputs {
    pub pictures: Port,
    pub axes: Axes,
    pub maps: Option<Port>,
    pub mask: Option<Port>,
}

impl Inputs {
    pub fn of(ports: &[Port]) -> Result<Self, String> {
        let named = |name| ports.iter().find(|port| port.name == name).cloned();
        let others = Vec::from_iter(ports.iter().filter(|port| ![MAPS, MASK].contains(&&*port.name)));
        let [pictures] = others[..] else {
            let all = Vec::from_iter(ports.iter().map(Port::to_string)).join(", ");
            return Err(format!("it must have one input of pictures, and may have `{MAPS}`; it has {all}"));
        };
        let maps = named(MAPS);
        if let Some(port) = maps.iter().chain([pictures]).find(|port| port.element != DataType::Float) {
            let element = port.element.as_str_name().to_lowercase();
            return Err(format!("its input {port} takes {element}; export it for 32-bit floats"));
        }
        let axes = match pictures.shape[..] {
            [_, Some(1 | 3), _, _] => Axes::ChannelsFirst,
            [_, _, _, Some(1 | 3)] => Axes::ChannelsLast,
            [_, None, _, _] => Axes::ChannelsFirst,
            [_, Some(3), Some(3), _, _] => {
                return Err(format!("in its input {pictures}, frames cannot be told from colours"));
            }
            [_, Some(3), _, _, _] => Axes::ChannelsThenFrames,
            [_, _, Some(1 | 3) | None, _, _] => Axes::FramesThenChannels,
            [_, Some(1), _, _, _] => Axes::ChannelsThenFrames,
            _ => {
                return Err(format!("its input {pictures} is no batch of pictures or of clips, grey or RGB"));
            }
        };
        let inputs = Self { pictures: pictures.clone(), axes, maps, mask: named(MASK) };
        let rank = inputs.pictures.shape.len();
        match inputs.maps.as_ref().filter(|maps| ![rank, rank - 1].contains(&maps.shape.len())) {
            Some(maps) => {
                Err(format!("its input {maps} must have the axes of {pictures}, with one channel or none"))
            }
            None => Ok(inputs),
        }
    }

    pub fn takes_clips(&self) -> bool {
        self.pictures.shape.len() == 5
    }

    pub(super) fn channel_axis(&self) -> usize {
        match self.axes {
            Axes::ChannelsFirst | Axes::ChannelsThenFrames => 1,
            Axes::FramesThenChannels => 2,
            Axes::ChannelsLast => 3,
        }
    }

    pub fn channels(&self) -> usize {
        self.pictures.shape[self.channel_axis()].unwrap_or(3)
    }

    /// The lengths of `port` without its channels: the batch, any frames, the height and the width.
    fn without_channels(&self, port: &Port) -> Vec<Option<usize>> {
        let mut shape = port.shape.clone();
        if shape.len() == self.pictures.shape.len() {
            shape.remove(self.channel_axis());
        }
        shape
    }

    /// The size that `port` takes, unless that is left open.
    pub fn size_of(&self, port: &Port) -> Option<Size> {
        let [.., Some(height), Some(width)] = self.without_channels(port)[..] else { return None };
        Size::new(width.try_into().ok()?, height.try_into().ok()?).checked().ok()
    }

    /// How many frames a clip must have, if that is fixed.
    pub fn frames(&self) -> Option<usize> {
        self.without_channels(&self.pictures)[1].filter(|_| self.takes_clips())
    }
}
