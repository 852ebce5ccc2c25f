//! Walks a DICOM file as far as its pixels. Only the elements that describe the picture are kept, so nothing
//! that names a patient is ever in memory to be passed on.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::Range;

/// The group, then the element.
pub type Tag = u32;

pub const TRANSFER_SYNTAX: Tag = 0x0002_0010;
const REGIONS: Tag = 0x0018_6011;
const PIXEL_DATA: Tag = 0x7fe0_0010;
const ITEM: Tag = 0xfffe_e000;
const ITEM_END: Tag = 0xfffe_e00d;
const SEQUENCE_END: Tag = 0xfffe_e0dd;
const UNDEFINED: u32 = u32::MAX;
const MAX_DEPTH: usize = 32;
const MAX_VALUE_BYTES: u32 = 4 << 20;
const MAX_REGIONS: usize = 256;
const MAX_FRAGMENTS: usize = 4_000_000;

/// Frame times, ultrasound regions, and the form of the pixels.
fn is_kept(tag: Tag) -> bool {
    matches!(
        tag,
        TRANSFER_SYNTAX | 0x0008_2144 | 0x0018_0040 | 0x0018_1063 | 0x0018_1065 | 0x0018_6012..=0x0018_601e
    ) || (0x0028_0002..=0x0028_1223).contains(&tag)
}

pub fn damaged(what: &str) -> io::Error {
    io::Error::other(format!("it is damaged: {what}; export it again"))
}

/// The kept elements of a data set or an item. Numbers in them have been made little-endian.
#[derive(Default)]
pub struct Elements(BTreeMap<Tag, Vec<u8>>);

impl Elements {
    pub fn bytes(&self, tag: Tag) -> Option<&[u8]> {
        self.0.get(&tag).map(Vec::as_slice).filter(|bytes| !bytes.is_empty())
    }

    pub fn text(&self, tag: Tag) -> Option<&str> {
        Some(std::str::from_utf8(self.bytes(tag)?).ok()?.trim_matches([' ', '\0']))
    }

    /// The values of an element that writes numbers as text.
    pub fn decimals(&self, tag: Tag) -> Option<Vec<f64>> {
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        self.text(tag)?.split('\\').map(number).collect()
    }

    pub fn decimal(&self, tag: Tag) -> Option<f64> {
        self.decimals(tag)?.first().copied()
    }

    pub fn shorts(&self, tag: Tag) -> Option<Vec<u16>> {
        Some(self.bytes(tag)?.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect())
    }

    pub fn short(&self, tag: Tag) -> Option<u16> {
        self.bytes(tag)?.first_chunk().copied().map(u16::from_le_bytes)
    }

    pub fn long(&self, tag: Tag) -> Option<u32> {
        self.bytes(tag)?.first_chunk().copied().map(u32::from_le_bytes)
    }
}

/// Where the pixels are in the file. What a file that is cut short lacks is left out.
pub enum PixelData {
    /// With whether each pair of bytes is the other way round.
    Plain(Range<u64>, bool),
    Fragments(Vec<Range<u64>>),
}

pub struct Walker {
    file: BufReader<File>,
    position: u64,
    length: u64,
    pub is_big_endian: bool,
    /// Whether each element states its type.
    is_explicit: bool,
    pub regions: Vec<Elements>,
}

struct Head {
    tag: Tag,
    kind: [u8; 2],
    length: u32,
}

impl Walker {
    pub fn new(mut file: File, position: u64) -> io::Result<Self> {
        file.seek(io::SeekFrom::Start(position))?;
        let (length, file) = (file.metadata()?.len(), BufReader::new(file));
        Ok(Self { file, position, length, is_big_endian: false, is_explicit: true, regions: Vec::new() })
    }

    /// The file, from where the walk has got to.
    pub fn rest(&mut self) -> &mut BufReader<File> {
        &mut self.file
    }

    fn take<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.position += N as u64;
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn number<const N: usize>(&mut self) -> io::Result<u32> {
        let mut bytes = self.take::<N>()?;
        if !self.is_big_endian {
            bytes.reverse();
        }
        Ok(bytes.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte)))
    }

    fn skip(&mut self, count: i64) -> io::Result<()> {
        self.position = self.position.saturating_add_signed(count);
        self.file.seek_relative(count)
    }

    fn peek(&mut self) -> io::Result<[u8; 6]> {
        let bytes = self.take()?;
        self.skip(-6).map(|()| bytes)
    }

    fn head(&mut self) -> io::Result<Head> {
        let tag = self.number::<2>()? << 16 | self.number::<2>()?;
        if !self.is_explicit || tag >> 16 == 0xfffe {
            return Ok(Head { tag, kind: [0; 2], length: self.number::<4>()? });
        }
        let kind = self.take()?;
        let length = match &kind {
            b"OB" | b"OD" | b"OF" | b"OL" | b"OV" | b"OW" | b"SQ" | b"SV" | b"UC" | b"UN" | b"UR" | b"UT"
            | b"UV" => self.take::<2>().and_then(|_| self.number::<4>())?,
            [b'A'..=b'Z', b'A'..=b'Z'] => self.number::<2>()?,
            _ => return Err(damaged(&format!("the element before byte {} has no type", self.position))),
        };
        Ok(Head { tag, kind, length })
    }

    fn end_of(&self, head: &Head) -> u64 {
        if head.length == UNDEFINED { u64::MAX } else { self.position + u64::from(head.length) }
    }

    fn value(&mut self, head: &Head, into: &mut Elements, depth: usize) -> io::Result<()> {
        if head.length == UNDEFINED || (head.tag == REGIONS && depth == 0) {
            // A sequence of unknown type is always written in the plainest way.
            let outer = (self.is_explicit, self.is_big_endian);
            if &head.kind == b"UN" {
                (self.is_explicit, self.is_big_endian) = (false, false);
            }
            self.sequence(head, depth + 1)?;
            (self.is_explicit, self.is_big_endian) = outer;
            return Ok(());
        } else if !is_kept(head.tag) || head.length > MAX_VALUE_BYTES {
            return self.skip(head.length.into());
        }
        let mut bytes = vec![0; head.length as usize];
        self.position += u64::from(head.length);
        self.file.read_exact(&mut bytes)?;
        match &head.kind {
            b"US" | b"SS" | b"OW" if self.is_big_endian => bytes.chunks_mut(2).for_each(<[u8]>::reverse),
            b"UL" if self.is_big_endian => bytes.chunks_mut(4).for_each(<[u8]>::reverse),
            _ => {}
        }
        into.0.insert(head.tag, bytes);
        Ok(())
    }

    fn sequence(&mut self, sequence: &Head, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("its sequences are over the limit of {MAX_DEPTH} levels")));
        }
        let (end, has_regions) = (self.end_of(sequence), sequence.tag == REGIONS && depth == 1);
        while self.position < end {
            let item = self.head()?;
            match item.tag {
                SEQUENCE_END => break,
                ITEM if item.length != UNDEFINED && !has_regions => self.skip(item.length.into())?,
                ITEM => {
                    let (end, mut elements) = (self.end_of(&item), Elements::default());
                    while self.position < end
                        && let head = self.head()?
                        && head.tag != ITEM_END
                    {
                        self.value(&head, &mut elements, depth)?;
                    }
                    self.regions
                        .extend((has_regions && self.regions.len() < MAX_REGIONS).then_some(elements));
                }
                _ => return Err(damaged(&format!("a sequence breaks off before byte {}", self.position))),
            }
        }
        Ok(())
    }

    /// Reads the elements that describe the file itself, if it has any.
    pub fn header(&mut self) -> io::Result<Elements> {
        let mut elements = Elements::default();
        while let [2, 0, _, _, kind @ ..] = self.peek()? {
            self.is_explicit = kind.iter().all(u8::is_ascii_uppercase);
            let head = self.head()?;
            self.value(&head, &mut elements, 0)?;
        }
        Ok(elements)
    }

    /// Reads on to the pixels. The first element shows how all are written, which some headers get wrong.
    pub fn data_set(&mut self) -> io::Result<(Elements, Option<PixelData>)> {
        let ([low, high, _, _, kind @ ..], mut elements) = (self.peek()?, Elements::default());
        (self.is_big_endian, self.is_explicit) = (high > low, kind.iter().all(u8::is_ascii_uppercase));
        while self.position != self.length {
            let head = self.head()?;
            if head.tag == PIXEL_DATA {
                return Ok((elements, Some(self.pixel_data(&head)?)));
            }
            self.value(&head, &mut elements, 0)?;
        }
        Ok((elements, None))
    }

    fn pixel_data(&mut self, head: &Head) -> io::Result<PixelData> {
        if head.length != UNDEFINED {
            let is_swapped = self.is_big_endian && &head.kind == b"OW";
            return Ok(PixelData::Plain(self.position..self.end_of(head).min(self.length), is_swapped));
        }
        let mut fragments = Vec::new();
        while let Ok(item @ Head { tag: ITEM, .. }) = self.head()
            && self.end_of(&item) <= self.length
            && fragments.len() <= MAX_FRAGMENTS
        {
            fragments.push(self.position..self.end_of(&item));
            self.skip(item.length.into())?;
        }
        // The first is a table of offsets, which is often empty.
        Ok(PixelData::Fragments(fragments.into_iter().skip(1).collect()))
    }
}
