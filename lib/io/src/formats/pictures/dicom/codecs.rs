//! Turns the stored bytes of one frame into samples.

use std::io;

use hayro_jpeg2000::{DecodeSettings, DecoderContext};
use jpeg_decoder::{CodingProcess, ColorTransform};
use scanpath_engine::data::Size;

use super::elements::damaged;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Plain,
    Rle,
    Jpeg,
    JpegLs,
    Jpeg2000,
}

/// How a frame's samples are laid out.
pub struct Form {
    pub size: Size,
    /// The number of samples in a pixel.
    pub samples: usize,
    /// The number of bytes in a sample.
    pub bytes: usize,
    pub is_planar: bool,
    pub is_signed: bool,
    /// Whether three samples are brightness and colour differences, not red, green and blue.
    pub is_ybr: bool,
    /// Whether uncompressed data is 4:2:2, so that each two pixels share their chroma.
    pub is_halved: bool,
}

/// Each pixel's samples side by side, and whether they are still to be turned into RGB.
pub type Decoded = (Vec<u16>, bool);

fn undecodable(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{cause}; export it again, or decompress it with `gdcmconv --raw`"))
}

/// The number of components in the first scan of a JPEG-LS picture. After the picture's first two bytes, each
/// segment is a marker and a length.
fn colours_in_the_first_scan(picture: &[u8]) -> Option<u8> {
    let mut rest = picture.get(2..)?;
    loop {
        rest = match *rest {
            [0xff, 0xda, _, _, colours, ..] => return Some(colours),
            [0xff, 0xff, ..] => &rest[1..],
            [0xff, _, high, low, ..] => rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?,
            _ => return None,
        };
    }
}

impl Form {
    pub fn count(&self) -> usize {
        self.size.area() * self.samples
    }

    /// The length of a frame that is not compressed.
    pub fn plain_bytes(&self) -> usize {
        self.size.area() * self.bytes * if self.is_halved { 2 } else { self.samples }
    }

    /// Refuses a compressed picture of another shape, before any memory is taken for it.
    pub fn check(&self, size: Size, samples: usize) -> io::Result<()> {
        if (size, samples) == (self.size, self.samples) {
            return Ok(());
        }
        Err(damaged(&format!(
            "it has {size} × {samples} samples, not the stated {} × {}",
            self.size, self.samples
        )))
    }

    fn plain(&self, bytes: &[u8]) -> Vec<u16> {
        let values: Vec<u16> = match self.bytes {
            1 => bytes.iter().map(|&byte| byte.into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect(),
        };
        if self.is_halved {
            values.as_chunks().0.iter().flat_map(|&[a, b, blue, red]| [a, blue, red, b, blue, red]).collect()
        } else if self.is_planar {
            (0..self.count())
                .map(|at| values[at % self.samples * self.size.area() + at / self.samples])
                .collect()
        } else {
            values
        }
    }

    /// Each byte of each sample is a segment of runs, the most significant first.
    fn rle(&self, bytes: &[u8]) -> Option<Vec<u16>> {
        let header = bytes.get(..64)?.as_chunks().0.iter().map(|&number| u32::from_le_bytes(number) as usize);
        let header = Vec::from_iter(header);
        let mut values = vec![0; self.count()];
        for segment in 0..Some(header[0]).filter(|&count| count == self.samples * self.bytes)? {
            let mut runs = bytes.get(header[segment + 1]..)?;
            let mut plane = Vec::with_capacity(self.size.area());
            while plane.len() < self.size.area() {
                match usize::from(*runs.split_off_first()?) {
                    count @ ..128 => plane.extend_from_slice(runs.split_off(..count + 1)?),
                    128 => {}
                    count => plane.resize(plane.len() + 257 - count, *runs.split_off_first()?),
                }
            }
            let samples = values[segment / self.bytes..].iter_mut().step_by(self.samples);
            for (value, byte) in samples.zip(plane) {
                *value = *value << 8 | u16::from(byte);
            }
        }
        Some(values)
    }

    fn jpeg(&self, bytes: &[u8]) -> io::Result<Decoded> {
        let mut decoder = jpeg_decoder::Decoder::new(bytes);
        decoder.read_info().map_err(undecodable)?;
        let info = decoder.info().ok_or_else(|| damaged("a frame is no JPEG picture"))?;
        let samples = if info.pixel_format.pixel_bytes() > 2 { info.pixel_format.pixel_bytes() } else { 1 };
        self.check(Size::new(info.width.into(), info.height.into()), samples)?;
        // A JFIF or Adobe marker overrides the colour space that the DICOM file states.
        let has =
            |marker: &[u8]| bytes[..bytes.len().min(128)].windows(marker.len()).any(|found| found == marker);
        if samples == 3 && !self.is_ybr && !has(b"JFIF\0") && !has(b"Adobe") {
            decoder.set_color_transform(ColorTransform::RGB);
        }
        let bytes = decoder.decode().map_err(undecodable)?;
        let values = match bytes.len() == self.count() {
            true => bytes.into_iter().map(u16::from).collect(),
            false => bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        };
        Ok((values, self.is_ybr && info.coding_process == CodingProcess::Lossless))
    }

    fn jpeg_ls(&self, bytes: &[u8]) -> io::Result<Vec<u16>> {
        let info = charls::CharLS::default().get_frame_info(bytes).map_err(undecodable)?;
        self.check(Size::new(info.width, info.height), info.component_count as usize)?;
        let decoded = charls::CharLS::default().decode(bytes).map_err(undecodable)?;
        // CharLS gives planes if each colour has a scan of its own, and its bindings do not say so.
        let is_planar = colours_in_the_first_scan(bytes) == Some(1);
        let bytes = if info.bits_per_sample > 8 { 2 } else { 1 };
        Ok(Self { bytes, is_planar, ..*self }.plain(&decoded))
    }

    fn jpeg_2000(&self, bytes: &[u8]) -> io::Result<Vec<u16>> {
        let image = hayro_jpeg2000::Image::new(bytes, &DecodeSettings::default()).map_err(undecodable)?;
        self.check(Size::new(image.width(), image.height()), image.color_space().num_channels().into())?;
        let mut context = DecoderContext::default();
        let mut values = vec![0; self.count()];
        let decoded = image.decode(&mut context).map_err(undecodable)?;
        for (index, component) in decoded.components().iter().take(self.samples).enumerate() {
            // The decoder moves signed samples up by half their range.
            let levels = 1_i32 << component.bit_depth().clamp(1, 16);
            let zero = if self.is_signed { levels / 2 } else { 0 };
            for (value, sample) in values[index..].iter_mut().step_by(self.samples).zip(component.samples()) {
                *value = ((sample.round() as i32).clamp(0, levels - 1) - zero) as u16;
            }
        }
        Ok(values)
    }

    pub fn decode(&self, codec: Codec, bytes: &[u8]) -> io::Result<Decoded> {
        let decoded = match codec {
            Codec::Plain => (self.plain(bytes), self.is_ybr),
            Codec::Rle => {
                (self.rle(bytes).ok_or_else(|| damaged("its runs do not fill the picture"))?, self.is_ybr)
            }
            Codec::Jpeg => self.jpeg(bytes)?,
            Codec::JpegLs => (self.jpeg_ls(bytes)?, self.is_ybr),
            Codec::Jpeg2000 => (self.jpeg_2000(bytes)?, self.is_ybr),
        };
        if decoded.0.len() != self.count() {
            return Err(damaged("it lacks pixels"));
        }
        Ok(decoded)
    }
}
