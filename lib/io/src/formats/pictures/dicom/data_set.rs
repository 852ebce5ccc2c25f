//! Reads a DICOM file as far as its pixels, and finds where those are without loading them.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use dicom_core::header::SequenceItemHeader;
use dicom_core::{DataElementHeader, Length, Tag, VR};
use dicom_dictionary_std::tags;
use dicom_parser::stateful::decode::{self, DynStatefulDecoder, StatefulDecode};
use dicom_transfer_syntax_registry::entries;

use super::elements::{Elements, damaged, may_be_read};

const ITEM_END: Tag = Tag(0xfffe, 0xe00d);
const MAX_DEPTH: usize = 32;
const MAX_VALUE_BYTES: u32 = 4 << 20;
const MAX_REGIONS: usize = 256;
const MAX_FRAGMENTS: usize = 4_000_000;

/// Where the pixels are in the file. What a file that is cut short lacks is left out.
pub enum PixelData {
    Plain { bytes: Range<u64>, has_swapped_pairs: bool },
    Fragments(Vec<Range<u64>>),
}

pub struct DataSet {
    pub elements: Elements,
    /// The items of its sequence of ultrasound regions.
    pub regions: Vec<Elements>,
    pub pixels: Option<PixelData>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Implicit,
    Explicit,
    ExplicitBigEndian,
}

struct Parser<'a> {
    file: BufReader<&'a File>,
    position: u64,
    length: u64,
    encoding: Encoding,
    regions: Vec<Elements>,
}

/// Reads the elements at `start` that describe the file itself, and gives where its data set begins.
pub fn read_header(file: &File, start: u64) -> io::Result<(Elements, u64)> {
    let mut parser = Parser::at(file, start)?;
    let mut elements = Elements::default();
    while first_bytes(file, parser.position)?.starts_with(&[2, 0]) {
        let header = parser.decode(|decoder| decoder.decode_header())?;
        parser.value(header, &mut elements, 0)?;
    }
    Ok((elements, parser.position))
}

pub fn read(file: &File, start: u64) -> io::Result<DataSet> {
    let mut parser = Parser::at(file, start)?;
    let mut elements = Elements::default();
    let mut pixels = None;
    while pixels.is_none() && parser.position != parser.length {
        let header = parser.header()?;
        if header.tag == tags::PIXEL_DATA {
            pixels = Some(parser.pixel_data(header)?);
        } else {
            parser.value(header, &mut elements, 0)?;
        }
    }
    Ok(DataSet { elements, regions: parser.regions, pixels })
}

/// An element's tag, and its value representation (VR) if it states one.
fn first_bytes(file: &File, position: u64) -> io::Result<[u8; 6]> {
    let mut bytes = [0; 6];
    file.read_exact_at(&mut bytes, position).map(|()| bytes)
}

impl<'a> Parser<'a> {
    /// Starts parsing at `position`. The encoding is taken from the first element, since some headers state
    /// it wrongly.
    fn at(mut file: &'a File, position: u64) -> io::Result<Self> {
        let [group_low, group_high, _, _, kind @ ..] = first_bytes(file, position)?;
        let encoding = if group_high > group_low {
            Encoding::ExplicitBigEndian
        } else if VR::from_binary(kind).is_some() {
            Encoding::Explicit
        } else {
            Encoding::Implicit
        };
        file.seek(SeekFrom::Start(position))?;
        let length = file.metadata()?.len();
        Ok(Self { file: BufReader::new(file), position, length, encoding, regions: Vec::new() })
    }

    /// Has dicom-parser read what comes next. Its own walker cannot change the encoding within a file.
    fn decode<T>(
        &mut self,
        read: impl FnOnce(&mut DynStatefulDecoder<&mut BufReader<&'a File>>) -> decode::Result<T>,
    ) -> io::Result<T> {
        let syntax = match self.encoding {
            Encoding::Implicit => entries::IMPLICIT_VR_LITTLE_ENDIAN.erased(),
            Encoding::Explicit => entries::EXPLICIT_VR_LITTLE_ENDIAN.erased(),
            Encoding::ExplicitBigEndian => entries::EXPLICIT_VR_BIG_ENDIAN.erased(),
        };
        let mut decoder = DynStatefulDecoder::new_with_ts(&mut self.file, &syntax, self.position)
            .map_err(io::Error::other)?;
        let result = read(&mut decoder);
        drop(decoder);
        self.position = self.file.stream_position()?;
        // dicom-parser's own error is dropped, since it may quote the file.
        result.map_err(|_| match self.position < self.length {
            true => damaged(&format!("the element before byte {} cannot be read", self.position)),
            false => io::ErrorKind::UnexpectedEof.into(),
        })
    }

    /// The next element's header. Some programs put implicit elements into an explicit file.
    fn header(&mut self) -> io::Result<DataElementHeader> {
        let outer = self.encoding;
        let [.., first, second] = first_bytes(self.file.get_ref(), self.position)?;
        if outer == Encoding::Explicit && VR::from_binary([first, second]).is_none() {
            self.encoding = Encoding::Implicit;
        }
        let header = self.decode(|decoder| decoder.decode_header());
        self.encoding = outer;
        header
    }

    fn skip(&mut self, count: u32) -> io::Result<()> {
        self.position += u64::from(count);
        self.file.seek_relative(count.into())
    }

    fn end_after(&self, length: Length) -> u64 {
        length.get().map_or(u64::MAX, |length| self.position + u64::from(length))
    }

    fn value(&mut self, header: DataElementHeader, into: &mut Elements, depth: usize) -> io::Result<()> {
        let has_regions = header.tag == tags::SEQUENCE_OF_ULTRASOUND_REGIONS && depth == 0;
        if has_regions || header.len.is_undefined() {
            let outer = self.encoding;
            // A sequence of unknown type always has the implicit encoding.
            if header.vr == VR::UN {
                self.encoding = Encoding::Implicit;
            }
            self.sequence(header.len, has_regions, depth + 1)?;
            self.encoding = outer;
        } else if may_be_read(header.tag) && header.vr != VR::SQ && header.len.0 <= MAX_VALUE_BYTES {
            into.insert(header.tag, &self.decode(|decoder| decoder.read_value_preserved(&header))?);
        } else {
            self.skip(header.len.0)?;
        }
        Ok(())
    }

    fn sequence(&mut self, length: Length, has_regions: bool, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("its sequences are over the limit of {MAX_DEPTH} levels")));
        }
        let end = self.end_after(length);
        while self.position < end
            && let SequenceItemHeader::Item { len } = self.decode(|decoder| decoder.decode_item_header())?
        {
            if len.is_defined() && !has_regions {
                self.skip(len.0)?;
                continue;
            }
            let item = self.item(len, depth)?;
            if has_regions && self.regions.len() < MAX_REGIONS {
                self.regions.push(item);
            }
        }
        Ok(())
    }

    fn item(&mut self, length: Length, depth: usize) -> io::Result<Elements> {
        let end = self.end_after(length);
        let mut elements = Elements::default();
        while self.position < end {
            let header = self.header()?;
            if header.tag == ITEM_END {
                break;
            }
            self.value(header, &mut elements, depth)?;
        }
        Ok(elements)
    }

    fn pixel_data(&mut self, header: DataElementHeader) -> io::Result<PixelData> {
        if header.len.is_defined() {
            return Ok(PixelData::Plain {
                bytes: self.position..self.end_after(header.len).min(self.length),
                has_swapped_pairs: self.encoding == Encoding::ExplicitBigEndian && header.vr == VR::OW,
            });
        }
        let mut fragments = Vec::new();
        while let Ok(SequenceItemHeader::Item { len }) = self.decode(|decoder| decoder.decode_item_header())
            && self.end_after(len) <= self.length
            && fragments.len() <= MAX_FRAGMENTS
        {
            fragments.push(self.position..self.end_after(len));
            self.skip(len.0)?;
        }
        // The first item is the table of offsets, which is often empty.
        Ok(PixelData::Fragments(fragments.into_iter().skip(1).collect()))
    }
}
