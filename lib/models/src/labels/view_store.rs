//! Keeps what the models have made of each view on disk, so that the runs of a batch which see the same
//! pictures work each out once.

use std::fs::{self, File};
use std::path::PathBuf;

use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};
use sha2::{Digest, Sha256};

use super::patches::Grid;

pub struct ViewStore(PathBuf);

/// The grid's columns and rows, how many values the first grid has, and then the values of both.
fn encoded(grids: &[Grid; 2]) -> Vec<u8> {
    let head =
        [grids[0].size.width, grids[0].size.height, grids[0].features.len() as u32].map(u32::to_le_bytes);
    let values = grids.iter().flat_map(|grid| &grid.features).map(|value| value.to_le_bytes());
    head.into_iter().chain(values).flatten().collect()
}

fn decoded(bytes: &[u8], picture: Size) -> Option<[Grid; 2]> {
    let (head, values) = bytes.as_chunks::<4>().0.split_first_chunk::<3>()?;
    let [columns, rows, count] = head.map(u32::from_le_bytes);
    let size = Size::new(columns, rows).checked().ok()?;
    let grid = |values: &[[u8; 4]]| {
        Grid::new(size, picture, values.iter().copied().map(f32::from_le_bytes).collect()).ok()
    };
    let (first, second) = values.split_at_checked(count as usize)?;
    Some([grid(first)?, grid(second)?])
}

impl ViewStore {
    /// All who use `folder` must use the same models.
    pub fn open(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
        Ok(Self(folder))
    }

    /// The grids of a view of `size` with these `pixels`. Only the first run that asks calls `compute`.
    pub fn grids(
        &self,
        pixels: &[u8],
        size: Size,
        compute: impl FnOnce() -> Result<[Grid; 2]>,
    ) -> Result<[Grid; 2]> {
        let path = self.0.join(format!("{}-{}", size.width, hex::encode(Sha256::digest(pixels))));
        let unwritable = |cause| Error::writing(&path, cause);
        // Until it is renamed, the file that is being written is the lock.
        let unfinished = path.with_extension("partial");
        let stored = || decoded(&fs::read(&path).ok()?, size);
        if let Some(grids) = stored() {
            return Ok(grids);
        }
        let turn = File::options().create(true).append(true).open(&unfinished).map_err(unwritable)?;
        turn.lock().map_err(unwritable)?;
        if let Some(grids) = stored() {
            return Ok(grids);
        }
        let grids = compute()?;
        fs::write(&unfinished, encoded(&grids))
            .and_then(|()| fs::rename(&unfinished, &path))
            .map_err(unwritable)?;
        Ok(grids)
    }
}
