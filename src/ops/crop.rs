use std::sync::Arc;

use scanpath_engine::data::Rect;
use scanpath_io::recording::Camera;

use crate::operator::regions::WrittenFor;
use crate::operator::typed::*;

pub struct Crop(Option<Rect>);

/// The region that a DICOM file states, unless it is that of a picture of another size.
fn stated_region(camera: &Camera) -> Option<Rect> {
    let (Rect { x, y, size }, whole) = camera.stated_region.zip(camera.known_size())?;
    // Some scanners count the pixel after the last.
    let inside = |start: u32, length: u32, side: u32| {
        let room = side.checked_sub(start).filter(|&room| room > 0 && length <= room + 2)?;
        Some(length.min(room))
    };
    let inside = inside(x, size.width, whole.width).zip(inside(y, size.height, whole.height));
    if inside.is_none() {
        let text = format!(
            "the file's ultrasound region of {size} at [{x}, {y}] does not fit in its frames of {whole}, so it is \
             not used; `at` and `size` give another"
        );
        warn("region-misfit", text);
    }
    inside.map(|(width, height)| Rect { x, y, size: Size::new(width, height) })
}

impl Operator for Crop {
    const NAME: &str = "crop";
    const ABOUT: &str = "Cuts away a scanner's interface, and moves the frames' gaze with the picture. \
                         Without its keys it takes its camera's `crop` from recording.yaml, or else the \
                         ultrasound region of a DICOM file. With neither, it passes frames through.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let at = keys.optional("at", "The top left corner of what is kept, `[x, y]` in the frame's pixels.");
        let size = keys.optional("size", "The size of what is kept.");
        if keys.has("at") != keys.has("size") {
            keys.reject(if keys.has("at") { "at" } else { "size" }, "give `at` and `size` together");
        }
        let frames = InputPort { crops: true, ..InputPort::new("frames", &[Kind::Frames]) };
        let declaration = Declaration::new().input(frames).output(Kind::Frames);
        (
            Self(at.zip(size).map(|([x, y], size): ([u32; 2], _)| Rect { x, y, size })),
            declaration.reads_no_pixels(),
        )
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let camera = setup.inputs.camera.clone().unwrap_or_default();
        let cut = match self.0 {
            Some(region) => Cut::Own(region, WrittenFor::new(setup.inputs.camera.clone())),
            None => {
                camera.hiding.crop.or_else(|| stated_region(&camera)).map_or(Cut::Nothing, Cut::Recordings)
            }
        };
        // Only in a scan is there something to cut away that the user may have forgotten.
        if matches!(cut, Cut::Nothing) && camera.hiding.is_scan && camera.logged.is_none() {
            note(
                "no-crop",
                "the whole screen is used; `crop` in recording.yaml cuts away the scanner's interface",
            );
        }
        Ok(Behaviour::task(Cropping { camera, cut }))
    }
}

enum Cut {
    Nothing,
    /// The node's keys, in the pixels of the pictures that it reads.
    Own(Rect, WrittenFor),
    /// The recording's crop. It is in the pixels of the camera's whole frame, so applying it twice changes
    /// nothing.
    Recordings(Rect),
}

struct Cropping {
    camera: Arc<Camera>,
    cut: Cut,
}

impl Cropping {
    /// What to keep of `picture`, unless that is all of it.
    fn part_of(&mut self, picture: &Picture) -> Result<Option<Rect>> {
        let is_logged = self.camera.logged.is_some();
        let part = match &mut self.cut {
            Cut::Nothing => return Ok(None),
            Cut::Recordings(_) if picture.place.is_reference => return Ok(None),
            Cut::Recordings(region) => self.camera.part_of(picture, *region)?,
            // A replay through the graph that made the log finds this very cut made already.
            Cut::Own(region, _)
                if self.camera.logged_crop == Some(*region)
                    || (is_logged
                        && region.scaled(self.camera.first_size(picture), picture.place.frame)
                            == picture.place.part) =>
            {
                return Ok(None);
            }
            Cut::Own(region, written_for) => {
                let whole = written_for.size(picture);
                if !region.fits_in(whole) {
                    let Rect { x, y, size } = *region;
                    let after = if picture.place.is_whole() { "" } else { ", which is cropped already" };
                    return Err(Error::input(format!(
                        "the region of {size} at [{x}, {y}] does not fit in the frame of {whole}{after}"
                    )));
                }
                region.scaled(whole, picture.size())
            }
        };
        Ok(Some(part).filter(|&part| part != picture.size().into()))
    }
}

impl Processor for Cropping {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        match self.part_of(&frame.picture)? {
            Some(part) => {
                out.emit(frame.showing(frame.picture.cropped(part), |sample| sample.within(part), 1.0))
            }
            None => out.emit(Message::Frame(frame)),
        }
        Ok(())
    }
}

#[test]
fn gaze_moves_with_the_picture() {
    let frame = Frame::sample(0, 0, 40).with_gaze(&[[30.0, 15.0], [10.0, 10.0]]);
    let out = crate::operator::testing::run::<Crop>("{ at: [20, 10], size: [40, 20] }", [(0, frame.into())]);
    let frame = &out.emitted::<Arc<Frame>>(0)[0];
    assert_eq!(frame.picture.size(), Size::new(40, 20));
    assert_eq!(Vec::from_iter(frame.gaze().filter_map(Gaze::fractions)), [[0.25, 0.25], [-0.25, 0.0]]);
}
