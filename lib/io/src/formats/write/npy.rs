//! A NumPy array that grows along its first axis, and is valid after every row.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

/// Room for any shape, and a multiple of 64 as the format asks.
const HEADER_BYTES: usize = 192;

pub struct Npy {
    file: File,
    /// NumPy's name for the type of a value.
    dtype: &'static str,
    shape: Vec<usize>,
}

impl Npy {
    pub fn new(file: File, dtype: &'static str, axes: usize) -> io::Result<Self> {
        let mut npy = Self { file, dtype, shape: vec![0; axes] };
        npy.write_header()?;
        Ok(npy)
    }

    /// Adds rows. `shape` begins with their number; the rest of it is the same in every call.
    pub fn append(&mut self, shape: &[usize], bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(bytes)?;
        self.shape[0] += shape[0];
        self.shape[1..].copy_from_slice(&shape[1..]);
        self.write_header()
    }

    /// Adds zeros to an array of one axis until it has `length` values of `value_bytes`. They take no disk
    /// space.
    pub fn pad_to(&mut self, length: usize, value_bytes: usize) -> io::Result<()> {
        self.shape[0] = self.shape[0].max(length);
        self.file.set_len((HEADER_BYTES + self.shape[0] * value_bytes) as u64)
    }

    fn write_header(&mut self) -> io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(&npy_header(self.dtype, &self.shape))
    }
}

/// What comes before the values in an .npy file.
pub fn npy_header(dtype: &str, shape: &[usize]) -> Vec<u8> {
    let shape: Vec<String> = shape.iter().map(usize::to_string).collect();
    let fields =
        format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({},), }}", shape.join(", "));
    let text = format!("{fields:width$}\n", width = HEADER_BYTES - 11);
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}
