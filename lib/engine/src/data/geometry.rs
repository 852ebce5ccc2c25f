//! Sizes and places in a picture. The origin is top left, with y down.

use std::fmt;

use crate::error::{Error, Result};

/// A size in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Size {
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Size {
    /// Scales down to fit in `most`, keeping the aspect ratio. It never enlarges.
    #[doc(hidden)]
    pub fn shrunk_to_fit(self, most: Self) -> Self {
        let zoom = (f64::from(most.width) / f64::from(self.width))
            .min(f64::from(most.height) / f64::from(self.height));
        let side = |side: u32| (f64::from(side) * zoom.min(1.0)).round().max(1.0) as u32;
        Self::new(side(self.width), side(self.height))
    }

    /// Like [`Self::shrunk_to_fit`], with sides that the video encoder accepts: GStreamer's RGB rows are
    /// multiples of four bytes.
    #[doc(hidden)]
    pub fn shrunk_for_encoding(self, most: Self) -> Self {
        let Self { width, height } = self.shrunk_to_fit(most);
        Self::new((width / 4 * 4).max(16), (height / 2 * 2).max(16))
    }

    /// The longest side of any picture or map.
    #[doc(hidden)]
    pub const MAX_SIDE: u32 = 16_384;

    #[doc(hidden)]
    pub fn checked(self) -> Result<Self> {
        if [self.width, self.height].iter().all(|side| (1..=Self::MAX_SIDE).contains(side)) {
            return Ok(self);
        }
        Err(Error::failed(format!("a side must be from 1 to {} pixels", Self::MAX_SIDE)))
    }

    /// `width` by `height`.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// Its width over its height.
    pub fn shape(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }

    /// The number of pixels.
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The pixel that `point` falls in, unless it is off the picture.
    #[doc(hidden)]
    pub fn pixel_at(self, point: Point) -> Option<[u32; 2]> {
        let inside = (0.0..f64::from(self.width)).contains(&point.x)
            && (0.0..f64::from(self.height)).contains(&point.y);
        inside.then_some([point.x as u32, point.y as u32])
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {}", self.width, self.height)
    }
}

/// A position in the pixels of the displayed frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// From the left.
    pub x: f64,
    /// From the top.
    pub y: f64,
}

/// Whole pixels of a picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub size: Size,
}

impl Rect {
    /// A rectangle of `size` in `outer`, as nearly around `centre` as it can be, or else in the middle.
    pub fn placed(size: Size, outer: Size, centre: Option<Point>) -> Self {
        let start = |centre: Option<f64>, side: u32, whole: u32| match centre {
            Some(centre) => ((centre - f64::from(side) / 2.0).round() as u32).min(whole - side),
            None => (whole - side) / 2,
        };
        Self {
            x: start(centre.map(|centre| centre.x), size.width, outer.width),
            y: start(centre.map(|centre| centre.y), size.height, outer.height),
            size,
        }
    }

    pub fn fits_in(self, size: Size) -> bool {
        self.x.saturating_add(self.size.width) <= size.width
            && self.y.saturating_add(self.size.height) <= size.height
    }
}

impl From<Size> for Rect {
    fn from(size: Size) -> Self {
        Self { x: 0, y: 0, size }
    }
}

/// How a stored picture is turned for display: first mirrored, then transposed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Orientation {
    pub mirror_x: bool,
    pub mirror_y: bool,
    pub transpose: bool,
}

impl Orientation {
    /// The displayed size of a stored picture, and the other way round.
    pub fn turn(self, size: Size) -> Size {
        if self.transpose { Size::new(size.height, size.width) } else { size }
    }

    /// Where `displayed` lies in a stored picture of size `stored`.
    pub fn stored_rect(self, displayed: Rect, stored: Size) -> Rect {
        let size = self.turn(displayed.size);
        let Rect { x, y, .. } = displayed;
        let (x, y) = if self.transpose { (y, x) } else { (x, y) };
        Rect {
            x: if self.mirror_x { stored.width - x - size.width } else { x },
            y: if self.mirror_y { stored.height - y - size.height } else { y },
            size,
        }
    }
}
