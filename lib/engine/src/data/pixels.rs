//! A frame's pixels: fetched on demand, and described in place instead of converted.

use std::ops::Range;
use std::sync::Arc;

use super::{Orientation, Place, Point, Rect, Size};
use crate::error::{Error, Result};

/// Where one 8-bit channel lies. Planar, semi-planar and packed formats differ only in these numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Channel {
    pub plane: usize,
    /// Bytes from the start of the plane to the first value.
    pub offset: usize,
    /// Bytes from one value to the next in a row.
    pub step: usize,
    /// Bytes from one row to the next.
    pub stride: usize,
    /// Each value covers 2^shift pixels, across and down.
    pub shift: [u32; 2],
}

/// Turns three stored channels into R, G and B from 0 to 255: three weights and an offset for each.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Colour(pub [[f32; 4]; 3]);

impl Colour {
    pub const RGB: Self = Self([[1., 0., 0., 0.], [0., 1., 0., 0.], [0., 0., 1., 0.]]);

    /// Y′CbCr with the luma weights `kr` and `kb`.
    pub fn yuv(kr: f32, kb: f32, full_range: bool) -> Self {
        let (black, luma, chroma) = if full_range { (0., 1., 1.) } else { (16., 255. / 219., 255. / 224.) };
        let red = 2. * (1. - kr) * chroma;
        let blue = 2. * (1. - kb) * chroma;
        let kg = 1. - kr - kb;
        let row = |u: f32, v: f32| [luma, u, v, -black * luma - 128. * (u + v)];
        Self([row(0., red), row(-blue * kb / kg, -red * kr / kg), row(blue, 0.)])
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Layout {
    pub size: Size,
    pub channels: [Channel; 3],
    pub colour: Colour,
}

impl Layout {
    /// The layout of packed RGB with no row padding.
    pub fn rgb(size: Size) -> Self {
        let stride = size.width as usize * 3;
        let channels = [0, 1, 2].map(|offset| Channel { plane: 0, offset, step: 3, stride, shift: [0, 0] });
        Self { size, channels, colour: Colour::RGB }
    }
}

/// Where pixels lie in an NVIDIA GPU's memory, for as long as they live.
pub struct OnGpu {
    pub layout: Layout,
    /// The addresses of each plane's bytes.
    pub planes: Vec<Range<usize>>,
}

/// Something that can produce a picture's pixels, now or when they are read.
pub trait Pixels: Send + Sync {
    /// The size before any rotation. A reduced copy gives the size of its original.
    fn size(&self) -> Size;
    /// The memory that it keeps alive.
    fn bytes(&self) -> usize;
    /// Lends the layout and the planes to `reader`.
    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()>;

    /// Where they are, if a GPU has decoded them. [`Self::read`] then copies them to the host.
    fn on_gpu(&self) -> Option<OnGpu> {
        None
    }

    /// Whether they can still be read.
    fn are_kept(&self) -> bool {
        true
    }

    /// Whether each reading decodes or computes them anew. They then take little memory.
    fn is_lazy(&self) -> bool {
        false
    }

    /// The same pixels in memory. Unless they are lazy, these are a copy.
    fn load(&self) -> Result<Arc<dyn Pixels>> {
        let mut copy = None;
        self.read(&mut |layout, planes| copy = Some(OwnedPixels::copy_of(layout, planes)))?;
        Ok(Arc::new(Reduced(Box::new(copy.expect("`Pixels::read` calls its reader once")), self.size())))
    }
}

pub struct OwnedPixels {
    pub layout: Layout,
    pub planes: Vec<Vec<u8>>,
}

impl OwnedPixels {
    pub fn copy_of(layout: &Layout, planes: &[&[u8]]) -> Self {
        Self { layout: *layout, planes: planes.iter().map(|plane| plane.to_vec()).collect() }
    }

    pub fn rgb(size: Size, bytes: Vec<u8>) -> Self {
        Self { layout: Layout::rgb(size), planes: vec![bytes] }
    }
}

impl Pixels for OwnedPixels {
    fn size(&self) -> Size {
        self.layout.size
    }

    fn bytes(&self) -> usize {
        self.planes.iter().map(Vec::len).sum()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        reader(&self.layout, &self.planes.iter().map(Vec::as_slice).collect::<Vec<_>>());
        Ok(())
    }
}

/// A copy, which may be smaller, that stands for a picture of some size.
struct Reduced(Box<dyn Pixels>, Size);

impl Pixels for Reduced {
    fn size(&self) -> Size {
        self.1
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        self.0.read(reader)
    }

    fn on_gpu(&self) -> Option<OnGpu> {
        self.0.on_gpu()
    }
}

type Derivation = Arc<dyn Fn(&Picture) -> Result<Box<dyn Pixels>> + Send + Sync>;

/// Pixels that are made from another picture when they are read.
struct Derived {
    from: Picture,
    make: Derivation,
    size: Size,
}

impl Pixels for Derived {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.from.bytes()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        (self.make)(&self.from)?.read(reader)
    }

    fn is_lazy(&self) -> bool {
        true
    }

    fn load(&self) -> Result<Arc<dyn Pixels>> {
        Ok(Arc::new(Reduced((self.make)(&self.from)?, self.size)))
    }
}

/// A placeholder for pixels that have been freed.
struct NotKept(Size);

impl Pixels for NotKept {
    fn size(&self) -> Size {
        self.0
    }

    fn bytes(&self) -> usize {
        0
    }

    fn are_kept(&self) -> bool {
        false
    }

    fn read(&self, _: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        Err(Error::failed("a window keeps only the numbers of other cameras' frames, not their pixels"))
    }
}

/// A shared handle to pixels, with the way they are turned and cropped for display.
#[derive(Clone)]
pub struct Picture {
    pixels: Arc<dyn Pixels>,
    /// A lazy source of the same pixels, such as the packets. It can replace `pixels` while the picture
    /// waits.
    backing: Option<Arc<dyn Pixels>>,
    /// The size of the pixels before any turning. They may be stored at a smaller one.
    #[doc(hidden)]
    pub whole: Size,
    #[doc(hidden)]
    pub orientation: Orientation,
    /// What is shown of the turned pixels.
    #[doc(hidden)]
    pub region: Rect,
    /// Where that is in its camera's frame.
    #[doc(hidden)]
    pub place: Place,
}

impl Picture {
    /// A picture of `size`, from rows of RGB bytes.
    pub fn rgb(size: Size, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() != 3 * size.checked()?.area() {
            return Err(Error::failed(format!("{} bytes are no RGB picture of {size}", bytes.len())));
        }
        Ok(Self::new(OwnedPixels::rgb(size, bytes), Orientation::default()))
    }

    // Only the benchmarks can name its arguments' types.
    #[doc(hidden)]
    pub fn new(pixels: impl Pixels + 'static, orientation: Orientation) -> Self {
        let whole = pixels.size();
        let turned = orientation.turn(whole);
        Self {
            pixels: Arc::new(pixels),
            backing: None,
            whole,
            orientation,
            region: turned.into(),
            place: Place::whole(turned),
        }
    }

    /// The same picture, which can be made again from `backing`.
    #[doc(hidden)]
    pub fn backed_by(self, backing: impl Pixels + 'static) -> Self {
        Self { backing: Some(Arc::new(backing)), ..self }
    }

    /// The same picture with its pixels in memory, decoded now if it was lazy.
    #[doc(hidden)]
    pub fn loaded(&self) -> Result<Self> {
        if !self.is_lazy() {
            return Ok(self.clone());
        }
        Ok(Self { pixels: self.pixels.load()?, backing: Some(self.pixels.clone()), ..self.clone() })
    }

    /// The same picture as a lazy one. `None` if it could not be made again.
    #[doc(hidden)]
    pub fn unloaded(&self) -> Option<Self> {
        let pixels = if self.is_lazy() { &self.pixels } else { self.backing.as_ref()? };
        Some(Self { pixels: pixels.clone(), backing: None, ..self.clone() })
    }

    /// A picture of `size` that `make` computes from this one. It is lazy if this one is; otherwise it is
    /// computed now.
    #[doc(hidden)]
    pub fn derived(
        &self,
        size: Size,
        make: impl Fn(&Self) -> Result<Box<dyn Pixels>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let make: Derivation = Arc::new(make);
        match self.unloaded().map(|from| Derived { from, make: make.clone(), size }) {
            Some(lazy) if self.is_lazy() => Ok(Self::new(lazy, Orientation::default())),
            lazy => {
                let made = Self::new(Reduced(make(self)?, size), Orientation::default());
                Ok(lazy.into_iter().fold(made, Self::backed_by))
            }
        }
    }

    /// The same picture, turned and cropped as it is, with the pixels of `other`.
    #[doc(hidden)]
    pub fn with_pixels_of(&self, other: Self) -> Self {
        Self { pixels: other.pixels, backing: other.backing, ..self.clone() }
    }

    /// The displayed size, after rotation and cropping.
    pub fn size(&self) -> Size {
        self.region.size
    }

    /// The pixel at these `fractions` of the camera's whole frame. After a crop it may be off the picture.
    #[doc(hidden)]
    pub fn point_at(&self, fractions: [f64; 2]) -> Point {
        self.place.point_at(fractions, self.size())
    }

    /// Marks it as showing the same view as `original`.
    #[doc(hidden)]
    pub fn standing_for(self, original: &Self) -> Self {
        self.placed(original.place)
    }

    #[doc(hidden)]
    pub fn placed(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// Whether it has pixels that it does not show.
    #[doc(hidden)]
    pub fn is_cropped(&self) -> bool {
        self.region != self.orientation.turn(self.whole).into()
    }

    /// The `part` of what is displayed, which must lie inside it.
    #[doc(hidden)]
    pub fn cropped(&self, part: Rect) -> Self {
        Self {
            region: Rect { x: self.region.x + part.x, y: self.region.y + part.y, size: part.size },
            place: self.place.narrowed(part, self.size()),
            ..self.clone()
        }
    }

    /// Where the `part` of what is displayed lies before any turning.
    #[doc(hidden)]
    pub fn stored_rect(&self, part: Rect) -> Rect {
        self.orientation.stored_rect(self.cropped(part).region, self.whole)
    }

    #[doc(hidden)]
    pub fn bytes(&self) -> usize {
        self.pixels.bytes()
    }

    #[doc(hidden)]
    pub fn has_pixels(&self) -> bool {
        self.pixels.are_kept()
    }

    #[doc(hidden)]
    pub fn is_lazy(&self) -> bool {
        self.pixels.is_lazy()
    }

    /// `None` for a lazy picture too, until it is [`Self::loaded`].
    #[doc(hidden)]
    pub fn on_gpu(&self) -> Option<OnGpu> {
        self.pixels.on_gpu()
    }

    #[doc(hidden)]
    pub fn read<T>(&self, reader: impl FnOnce(&Layout, &[&[u8]]) -> T) -> Result<T> {
        let mut reader = Some(reader);
        let mut result = None;
        self.pixels.read(&mut |layout, planes| result = reader.take().map(|read| read(layout, planes)))?;
        Ok(result.expect("`Pixels::read` calls its reader once"))
    }

    /// The same picture, with `copy` of all that is displayed for its pixels.
    #[doc(hidden)]
    pub fn reduced_to(&self, copy: OwnedPixels) -> Self {
        Self::new(Reduced(Box::new(copy), self.size()), Orientation::default())
    }

    /// The same picture, turned and cropped as it is, with `pixels` that hold what its own do.
    #[doc(hidden)]
    pub fn stored_in(&self, pixels: impl Pixels + 'static) -> Self {
        Self { pixels: Arc::new(pixels), backing: None, ..self.clone() }
    }

    #[doc(hidden)]
    pub fn without_pixels(&self) -> Self {
        Self::absent(self.size())
    }

    /// A picture of `size` that has no pixels.
    #[doc(hidden)]
    pub fn absent(size: Size) -> Self {
        Self::new(NotKept(size), Orientation::default())
    }

    /// A copy that can be kept for long without starving a decoder of its buffers.
    #[doc(hidden)]
    pub fn detach(&self) -> Result<Self> {
        let loaded = self.loaded()?;
        // A GPU's decoder has no fixed number of them.
        let pixels = if loaded.on_gpu().is_some() { loaded.pixels } else { loaded.pixels.load()? };
        Ok(Self { pixels, backing: None, ..self.clone() })
    }
}
