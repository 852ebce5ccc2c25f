use std::sync::Arc;

use crate::data::Rect;
use crate::operator::typed::*;
use crate::recording::Camera;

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
                         ultrasound region of a DICOM file. With neither, it passes frames through and says \
                         so.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let at = keys.optional("at", "The top left corner of what is kept, `[x, y]` in the frame's pixels.");
        let size = keys.optional("size", "The size of what is kept.");
        if keys.has("at") != keys.has("size") {
            keys.reject(if keys.has("at") { "at" } else { "size" }, "give `at` and `size` together");
        }
        let declaration =
            Declaration::new().input(InputPort::new("frames", &[Kind::Frames])).output(Kind::Frames);
        (
            Self(at.zip(size).map(|([x, y], size): ([u32; 2], _)| Rect { x, y, size })),
            declaration.reads_no_pixels(),
        )
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let camera = setup.inputs.camera.as_deref();
        let is_done = camera.is_some_and(|camera| camera.logged_crop.is_some());
        let given = self.0.or(camera.and_then(|camera| camera.crop));
        let region = given.or_else(|| stated_region(camera?)).filter(|_| !is_done);
        if region.is_none() {
            let why = match is_done {
                true => "the log's frames are cropped already",
                false => "neither its keys nor recording.yaml give a region",
            };
            note("no-crop", format_args!("`{}` passes frames through: {why}", setup.name));
        }
        Ok(Behaviour::task(Self(region)))
    }
}

impl Processor for Crop {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        let whole = frame.picture.size();
        match self.0 {
            None => out.emit(Message::Frame(frame)),
            Some(region) if region.fits_in(whole) => {
                out.emit(frame.showing(frame.picture.cropped(region), |sample| sample.within(region), 1.0));
            }
            Some(Rect { x, y, size }) => {
                return Err(Error::input(format!(
                    "the region of {size} at [{x}, {y}] does not fit in the frame of {whole}"
                )));
            }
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
