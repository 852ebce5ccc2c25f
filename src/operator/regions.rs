//! Keeps a node's own rectangles on the same part of the view when its pictures change their size.

use std::sync::Arc;

use scanpath_engine::data::{Picture, Rect, Size};
use scanpath_io::recording::Camera;

/// The picture size that a node's rectangles refer to: that of its first picture in a whole run.
#[derive(Default)]
pub struct WrittenFor {
    camera: Option<Arc<Camera>>,
    size: Option<Size>,
}

impl WrittenFor {
    pub fn new(camera: Option<Arc<Camera>>) -> Self {
        Self { camera, size: None }
    }

    /// Returns that size, which the first call fixes. A run that starts late may begin after a change of
    /// size.
    pub fn size(&mut self, picture: &Picture) -> Size {
        *self.size.get_or_insert_with(|| {
            let place = picture.place;
            let has_cameras_pixels = picture.size() == place.part.size && !place.is_reference;
            match self.camera.as_ref().filter(|_| has_cameras_pixels) {
                Some(camera) => {
                    Rect::from(picture.size()).scaled(place.frame, camera.first_size(picture)).size
                }
                None => picture.size(),
            }
        })
    }
}
