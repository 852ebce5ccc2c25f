//! Pictures in PNG, JPEG and BMP files.

use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult};
use scanpath_engine::data::{Picture, Size};
use scanpath_engine::error::{Error, Result};

const MAX_PIXELS: usize = 100_000_000;

pub fn is_named_as_one(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| ["png", "jpg", "jpeg"].iter().any(|still| own.eq_ignore_ascii_case(still)))
}

fn unreadable(path: &Path, cause: ImageError) -> Error {
    Error::in_file(path, format!("it cannot be read as a BMP, PNG or JPEG picture: {cause}"))
}

/// The size that [`read`] would give it.
pub fn size(path: &Path) -> Result<Size> {
    let mut decoder = open(path)?;
    let (width, height) = decoder.dimensions();
    let mut sample = DynamicImage::new_luma8(2, 1);
    sample.apply_orientation(decoder.orientation().map_err(|cause| unreadable(path, cause))?);
    Ok(if sample.width() == 2 { Size::new(width, height) } else { Size::new(height, width) })
}

fn open(path: &Path) -> Result<impl ImageDecoder> {
    let file = ImageReader::open(path).and_then(ImageReader::with_guessed_format);
    let decoder = file
        .map_err(|cause| Error::in_file(path, cause))?
        .into_decoder()
        .map_err(|cause| unreadable(path, cause))?;
    let (width, height) = decoder.dimensions();
    let size = Size::new(width, height);
    if size.checked().is_err() || size.area() > MAX_PIXELS {
        let limit = format!("{} pixels a side, or {} million in all", Size::MAX_SIDE, MAX_PIXELS / 1_000_000);
        return Err(Error::in_file(path, format!("{size} is over the limit of {limit}; shrink it")));
    }
    Ok(decoder)
}

/// The picture, turned as its EXIF data says.
pub(crate) fn image(path: &Path) -> Result<DynamicImage> {
    upright(open(path)?).map_err(|cause| unreadable(path, cause))
}

/// The picture as a viewer shows it: upright, and on white where it is transparent.
pub fn read(path: &Path) -> Result<Picture> {
    let image = image(path)?.into_rgba8();
    let on_white = |&image::Rgba([red, green, blue, alpha]): &_| {
        [red, green, blue].map(|value: u8| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8)
    };
    Picture::rgb(Size::new(image.width(), image.height()), image.pixels().flat_map(on_white).collect())
}

fn upright(mut decoder: impl ImageDecoder) -> ImageResult<DynamicImage> {
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

#[test]
fn transparent_pixels_are_white_and_other_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    let pixels = vec![10, 20, 30, 255, 0, 0, 0, 0];
    image::RgbaImage::from_raw(2, 1, pixels).unwrap().save(&path).unwrap();
    let bytes = read(&path).unwrap().read(|_, planes| planes[0].to_vec()).unwrap();
    assert_eq!(bytes, [10, 20, 30, 255, 255, 255]);
    std::fs::write(&path, "no picture").unwrap();
    assert!(read(&path).err().unwrap().to_string().contains("PNG or JPEG"));
}
