//! The cameras of head-worn trackers.

use scanpath_engine::data::{Lens, Point, Size, Viewing};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Optics {
    /// The field of view across the picture's width.
    pub degrees: f64,
    pub lens: Lens,
}

impl Optics {
    /// From the `focal_length` and the `middle` column of a Neon's or an Invisible's picture, in pixels.
    pub fn of_pupil_camera(focal_length: f64, middle: f64) -> Option<Self> {
        let width = if middle > 670.0 { NEON.frame.width } else { INVISIBLE.frame.width };
        let degrees = (f64::from(width) / focal_length).to_degrees();
        (60.0..150.0).contains(&degrees).then_some(Self { degrees, lens: Lens::Fisheye })
    }

    /// `calibration.bin` has a version and a serial number in 7 bytes, and then the scene camera's matrix.
    pub fn of_neon_calibration(bytes: &[u8]) -> Option<Self> {
        let entry = |index: usize| Some(f64::from_le_bytes(*bytes.get(7 + 8 * index..)?.first_chunk()?));
        Self::of_pupil_camera(entry(0)?, entry(2)?)
    }

    /// For gaze in the pixels of `surface`, which covers a picture of the shape of `frame`.
    pub fn viewing(self, surface: Size, frame: Size) -> Viewing {
        let width = match self.lens {
            Lens::Fisheye => self.degrees.to_radians(),
            Lens::Rectilinear | Lens::Removed => 2.0 * (self.degrees.to_radians() / 2.0).tan(),
        };
        let (across, down) = (f64::from(surface.width), f64::from(surface.height));
        let pixel = [width / across, width / frame.shape() / down];
        Viewing { middle: Point { x: across / 2.0, y: down / 2.0 }, pixel, lens: Some(self.lens) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SceneCamera {
    pub frame: Size,
    pub optics: Optics,
}

const fn camera(width: u32, height: u32, degrees: f64, lens: Lens) -> SceneCamera {
    SceneCamera { frame: Size::new(width, height), optics: Optics { degrees, lens } }
}

// Pupil's angles follow from the focal lengths that its software takes by default. Tobii's are as published.
const NEON: SceneCamera = camera(1600, 1200, 103.0, Lens::Fisheye);
const INVISIBLE: SceneCamera = camera(1088, 1080, 82.0, Lens::Fisheye);

/// The cameras that a file may belong to. The first is the likeliest.
pub type Candidates = &'static [SceneCamera];

pub const NEON_OR_INVISIBLE: Candidates = &[NEON, INVISIBLE];
pub const INVISIBLE_OR_NEON: Candidates = &[INVISIBLE, NEON];
pub const PUPIL_CORE: Candidates = &[
    camera(1280, 720, 92.0, Lens::Fisheye),
    camera(1920, 1080, 139.0, Lens::Fisheye),
    camera(640, 480, 93.0, Lens::Fisheye),
];
pub const TOBII_GLASSES_2: Candidates = &[camera(1920, 1080, 82.0, Lens::Rectilinear)];
pub const TOBII_GLASSES_3: Candidates = &[camera(1920, 1080, 95.0, Lens::Rectilinear)];

/// The candidate whose frames have the size of `video`, or else the one with the nearest aspect ratio.
pub fn likeliest(candidates: Candidates, video: Option<Size>) -> Option<SceneCamera> {
    let misfit = |camera: &&SceneCamera| {
        video.map(|video| {
            (camera.frame != video, (100.0 * (camera.frame.shape() - video.shape()).abs()) as u32)
        })
    };
    candidates.iter().min_by_key(misfit).copied()
}

#[test]
fn a_camera_is_told_by_its_frames_and_spans_its_field_of_view() {
    let degrees = |candidates, video| likeliest(candidates, video).unwrap().optics.degrees;
    assert_eq!(degrees(NEON_OR_INVISIBLE, Some(Size::new(544, 540))), 82.0);
    assert_eq!(degrees(PUPIL_CORE, Some(Size::new(1920, 1080))), 139.0);
    assert_eq!(degrees(PUPIL_CORE, None), 92.0);
    for SceneCamera { frame, optics } in [NEON, TOBII_GLASSES_3[0]] {
        let viewing = optics.viewing(Size::new(1, 1), frame);
        let across = viewing.degrees(Point { x: 0.0, y: 0.5 }, Point { x: 1.0, y: 0.5 });
        assert!((across - optics.degrees).abs() < 1e-6, "{across}");
    }
}
