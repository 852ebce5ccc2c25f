//! DICOM stills and cines. A frame is read from the file only when it is wanted.
//!
//! dicom-pixeldata is not used: at 0.10 it loads all frames at once, knows no palettes, which scanners often
//! use, and panics on damaged RLE and JPEG frames.

mod codecs;
mod colours;
mod data_set;
mod elements;
pub mod study;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use scanpath_engine::data::{Rect, Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use crate::formats::files::lower_name;
use codecs::{Codec, Decoded, Form};
use colours::Colours;
use data_set::{DataSet, PixelData};
use elements::{Elements, damaged};

pub const EXTENSIONS: &[&str] = &["dcm", "dicom", "ima"];
/// The signature comes after this many bytes that mean nothing.
const PREAMBLE: u64 = 128;
const MAX_PIXELS: usize = 100_000_000;
const MAX_FRAMES: usize = 1_000_000;
const MAX_INFLATED_BYTES: u64 = 4 << 30;
const USUAL_STEP: f64 = 40.0;

const SIDES: [Tag; 2] = [tags::COLUMNS, tags::ROWS];
const RATES: [Tag; 2] = [tags::CINE_RATE, tags::RECOMMENDED_DISPLAY_FRAME_RATE];
const REGION_CORNERS: [Tag; 4] = [
    tags::REGION_LOCATION_MIN_X0,
    tags::REGION_LOCATION_MIN_Y0,
    tags::REGION_LOCATION_MAX_X1,
    tags::REGION_LOCATION_MAX_Y1,
];

pub struct Dicom {
    path: PathBuf,
    frames: Frames,
    colours: Colours,
    /// When each frame begins, and when the last one ends.
    pub times: Vec<Time>,
    /// What it states to be the ultrasound picture. It may not fit in the frame.
    pub region: Option<Rect>,
    /// How many times as wide as high a pixel is shown.
    pub pixel_aspect: f64,
}

struct Frames {
    file: File,
    data: PixelData,
    /// If the pixels are in fragments: the index of each frame's first fragment.
    starts: Vec<usize>,
    codec: Codec,
    form: Form,
}

fn has_signature(file: &File) -> bool {
    let mut signature = [0; 4];
    file.read_exact_at(&mut signature, PREAMBLE).is_ok() && &signature == b"DICM"
}

/// Recognises DICOM by its signature, since such files often have no extension. An old one may have only the
/// extension.
pub fn is_dicom(path: &Path) -> bool {
    let name = lower_name(path);
    let is_named = name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension));
    path.is_file() && (is_named || File::open(path).is_ok_and(|file| has_signature(&file)))
}

/// The codec, and whether the whole data set is deflated.
fn codec_of(syntax: Option<&str>) -> io::Result<(Codec, bool)> {
    let kind = match syntax.map_or(Some(""), |syntax| syntax.strip_prefix("1.2.840.10008.1.2")) {
        Some("" | ".1" | ".2") => return Ok((Codec::Plain, false)),
        Some(".1.99") => return Ok((Codec::Plain, true)),
        Some(".5") => return Ok((Codec::Rle, false)),
        Some(".4.50" | ".4.51" | ".4.57" | ".4.70") => return Ok((Codec::Jpeg, false)),
        Some(".4.80" | ".4.81") => return Ok((Codec::JpegLs, false)),
        Some(".4.90" | ".4.91") => return Ok((Codec::Jpeg2000, false)),
        Some(video) if video.starts_with(".4.10") => "holds MPEG video; export it as MP4",
        _ => "is not supported; export it uncompressed, or convert it with `gdcmconv --raw`",
    };
    let syntax = syntax.unwrap_or_default().chars().take(64).filter(|letter| "0123456789.".contains(*letter));
    Err(io::Error::other(format!("its transfer syntax {} {kind}", String::from_iter(syntax))))
}

fn form_of(elements: &Elements, codec: Codec) -> io::Result<Form> {
    let [width, height] = SIDES.map(|tag| elements.short(tag).unwrap_or(0).into());
    let size = Size::new(width, height);
    let colours = elements.text(tags::PHOTOMETRIC_INTERPRETATION).unwrap_or_default();
    let samples = elements.short(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
    let bits = elements.short(tags::BITS_ALLOCATED).unwrap_or(0);
    if size.area() == 0 {
        return Err(damaged("it does not state its picture's size"));
    } else if size.checked().is_err() || size.area() > MAX_PIXELS {
        let limit = format!("{} pixels a side, or {} million in all", Size::MAX_SIDE, MAX_PIXELS / 1_000_000);
        return Err(io::Error::other(format!("{size} is over the limit of {limit}")));
    } else if !matches!((samples, bits), (1 | 3, 8 | 16)) {
        let fault =
            format!("a pixel has {samples} samples of {bits} bits; export it with 1 or 3 of 8 or 16 bits");
        return Err(io::Error::other(fault));
    }
    Ok(Form {
        size,
        samples: samples.into(),
        bytes: usize::from(bits / 8),
        is_planar: elements.short(tags::PLANAR_CONFIGURATION) == Some(1),
        is_signed: elements.short(tags::PIXEL_REPRESENTATION) == Some(1),
        is_ybr: colours.starts_with("YBR_FULL") || colours.starts_with("YBR_PARTIAL"),
        is_halved: colours.ends_with("_422") && codec == Codec::Plain && samples == 3,
    })
}

/// The bounding box of the regions that show tissue in two dimensions, as opposed to spectra and traces.
fn region_of(regions: &[Elements]) -> Option<Rect> {
    let corners = |region: &Elements| match REGION_CORNERS.map(|tag| region.long(tag)) {
        [Some(left), Some(top), Some(right), Some(bottom)] if left < right && top < bottom => {
            Some([left, top, right, bottom])
        }
        _ => None,
    };
    let flat = regions
        .iter()
        .filter(|region| region.short(tags::REGION_SPATIAL_FORMAT) == Some(1))
        .filter_map(corners);
    let [x, y, right, bottom] =
        flat.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])?;
    Some(Rect { x, y, size: Size::new((right - x).saturating_add(1), (bottom - y).saturating_add(1)) })
}

/// When each of `count` frames begins, and when the last ends.
fn times_of(path: &Path, elements: &Elements, count: usize) -> Vec<Time> {
    let is_plausible = |millis: &f64| (0.001..=3.6e6).contains(millis);
    let listed =
        elements.decimals(tags::FRAME_TIME_VECTOR).and_then(|steps| Some(steps.get(1..count)?.to_vec()));
    let listed = listed.filter(|steps| !steps.is_empty() && steps.iter().all(is_plausible));
    let steps = listed.unwrap_or_else(|| {
        let rates = RATES.iter().filter_map(|&tag| Some(1000.0 / elements.decimal(tag)?));
        let step = elements.decimal(tags::FRAME_TIME).into_iter().chain(rates).find(is_plausible);
        if step.is_none() && count > 1 {
            let text = format!(
                "{}: it states no frame times, so its frames are {USUAL_STEP} ms apart",
                path.display()
            );
            notices::warn("clock-assumed", text);
        }
        vec![step.unwrap_or(USUAL_STEP)]
    });
    let mut millis = 0.0;
    let time = |frame: usize| {
        let start = Time::ZERO + Duration::from_nanos(f64::round(millis * 1e6) as u64);
        millis += steps[frame.min(steps.len() - 1)];
        start
    };
    (0..=count).map(time).collect()
}

impl Frames {
    fn bytes(&self, part: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (part.end - part.start) as usize];
        self.file.read_exact_at(&mut bytes, part.start).map(|()| bytes)
    }

    /// Finds where the frames start, and gives how many of the `stated` ones are there.
    fn count(&mut self, stated: usize) -> io::Result<usize> {
        let fragments = match (&self.data, self.codec) {
            (PixelData::Plain { bytes, .. }, Codec::Plain) => {
                return Ok(((bytes.end - bytes.start) as usize / self.form.plain_bytes()).min(stated));
            }
            (PixelData::Plain { .. }, _) | (_, Codec::Plain) => {
                return Err(damaged("its pixels are not stored as its transfer syntax says"));
            }
            (PixelData::Fragments(fragments), _) => fragments,
        };
        let begins_a_picture = |index: &usize| {
            let mut first = [0; 4];
            self.file.read_exact_at(&mut first, fragments[*index].start).is_ok()
                && matches!(first, [0xff, 0xd8, 0xff, _] | [0xff, 0x4f, 0xff, 0x51] | [0, 0, 0, 12])
        };
        let is_one_each = self.codec == Codec::Rle || fragments.len() == stated;
        let starts =
            (0..fragments.len()).filter(|index| is_one_each || *index == 0 || begins_a_picture(index));
        self.starts = starts.collect();
        Ok(self.starts.len().min(stated))
    }

    fn decode(&self, frame: usize) -> io::Result<Decoded> {
        let bytes = match &self.data {
            PixelData::Plain { bytes: all, has_swapped_pairs } => {
                let length = self.form.plain_bytes();
                let start = frame * self.form.plain_bytes();
                // Swapped pairs may straddle two frames.
                let whole_pairs =
                    all.start + (start & !1) as u64..all.start + ((start + length + 1) & !1) as u64;
                let mut bytes = self.bytes(&(whole_pairs.start..whole_pairs.end.min(all.end)))?;
                if *has_swapped_pairs {
                    bytes.chunks_mut(2).for_each(<[u8]>::reverse);
                }
                bytes[start % 2..][..length].to_vec()
            }
            PixelData::Fragments(all) => {
                let own = &all[self.starts[frame]..self.starts.get(frame + 1).copied().unwrap_or(all.len())];
                own.iter().map(|fragment| self.bytes(fragment)).collect::<io::Result<Vec<_>>>()?.concat()
            }
        };
        self.form
            .decode(self.codec, &bytes)
            .map_err(|cause| io::Error::other(format!("frame {frame}: {cause}")))
    }
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::in_file(path, "it ends before its pixels; copy it again"),
        _ => Error::in_file(path, cause),
    }
}

impl Dicom {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).map_err(|cause| unreadable(path, cause))
    }

    /// The file that has its pixels, their codec, and all that comes before them.
    fn parse(path: &Path) -> io::Result<(File, Codec, DataSet)> {
        let mut file = File::open(path)?;
        let mut first = [0; 2];
        let start = if has_signature(&file) { PREAMBLE + 4 } else { 0 };
        if file.read_exact_at(&mut first, 0).is_err() || (start == 0 && !matches!(first, [2 | 8, 0] | [0, 8]))
        {
            return Err(io::Error::other(
                "it is not a DICOM file; if it is a video, give it its own extension",
            ));
        }
        let (header, mut start) = data_set::read_header(&file, start)?;
        let (codec, is_deflated) = codec_of(header.text(tags::TRANSFER_SYNTAX_UID))?;
        if is_deflated {
            file.seek(SeekFrom::Start(start))?;
            let mut inflated = flate2::read::DeflateDecoder::new(file).take(MAX_INFLATED_BYTES);
            file = tempfile::tempfile()?;
            if io::copy(&mut inflated, &mut file)? == MAX_INFLATED_BYTES {
                return Err(io::Error::other("inflated, it is over the limit of 4 GiB"));
            }
            start = 0;
        }
        let data_set = data_set::read(&file, start)?;
        Ok((file, codec, data_set))
    }

    fn read(path: &Path) -> io::Result<Self> {
        let (file, codec, DataSet { elements, regions, pixels }) = Self::parse(path)?;
        let data = pixels.ok_or_else(|| {
            io::Error::other("it is DICOM, but holds no picture, or is cut short; give a still or a cine")
        })?;
        let mut frames = Frames { file, data, starts: Vec::new(), codec, form: form_of(&elements, codec)? };
        let stated = (elements.decimal(tags::NUMBER_OF_FRAMES).unwrap_or(1.0) as usize).max(1);
        let count = frames.count(stated)?;
        if count == 0 {
            return Err(io::Error::other("it ends within its first frame; copy it again"));
        } else if count > MAX_FRAMES {
            return Err(io::Error::other(format!("it is over the limit of {MAX_FRAMES} frames")));
        } else if count < stated {
            let text = format!("it has only {count} of its {stated} frames; what it holds is used");
            notices::warn("cut-short", format_args!("{}: {text}", path.display()));
        }
        let colours = Colours::read(&elements, &frames.form, &frames.decode(0)?.0)?;
        let times = times_of(path, &elements, count);
        let region = region_of(&regions);
        let pixel_aspect = match elements.decimals(tags::PIXEL_ASPECT_RATIO).as_deref() {
            Some(&[down, across]) if down > 0.0 && across > 0.0 => across / down,
            _ => 1.0,
        };
        Ok(Self { path: path.to_owned(), frames, colours, times, region, pixel_aspect })
    }

    pub fn size(&self) -> Size {
        self.frames.form.size
    }

    /// One of its frames, as rows of RGB bytes.
    pub fn rgb(&self, frame: usize) -> Result<Vec<u8>> {
        let decoded = self.frames.decode(frame).map_err(|cause| Error::in_file(&self.path, cause))?;
        Ok(self.colours.rgb(decoded))
    }
}
