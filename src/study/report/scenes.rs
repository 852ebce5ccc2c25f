//! Groups the recordings whose fixations can be drawn on one map.

use scanpath_io::formats::study::overview::View;

use super::study::{Recording, Study};

/// What positions mean in a group of recordings.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    /// All saw one picture, which never changed.
    Picture,
    /// All showed the same frame at some time, but what lay at a position changed.
    Video,
    /// They showed different things in frames of one shape.
    Frames,
    /// Positions are directions from the head.
    HeadCamera,
}

pub struct Scene<'a> {
    pub space: Space,
    pub recordings: Vec<&'a Recording>,
}

impl Scene<'_> {
    /// Whether the first recording's background can stand for all.
    pub fn has_one_background(&self) -> bool {
        self.recordings.len() == 1 || matches!(self.space, Space::Picture | Space::Video)
    }
}

fn have_one_shape(a: &Recording, b: &Recording) -> bool {
    let [a, b] =
        [a, b].map(|recording| f64::from(recording.size().width) / f64::from(recording.size().height));
    (a / b - 1.0).abs() < 0.01
}

fn saw_the_same(a: &Recording, b: &Recording) -> bool {
    let is_same = |(a, b): (&View, &View)| a.background.sketch.is_like(&b.background.sketch);
    a.view.as_ref().zip(b.view.as_ref()).is_some_and(is_same)
}

/// Adds `recording` to the first scene in `space` that it fits, or else starts one.
fn place<'a>(scenes: &mut Vec<Scene<'a>>, recording: &'a Recording, space: Space) {
    let fits = |first: &Recording| {
        have_one_shape(first, recording)
            && (matches!(space, Space::Frames | Space::HeadCamera) || saw_the_same(first, recording))
    };
    match scenes.iter_mut().find(|scene| scene.space == space && fits(scene.recordings[0])) {
        Some(scene) => scene.recordings.push(recording),
        None => scenes.push(Scene { space, recordings: vec![recording] }),
    }
}

/// Groups the recordings whose trials name no pictures into scenes, the one with the most recordings first.
pub fn of(study: &Study) -> Vec<Scene<'_>> {
    let mut scenes = Vec::new();
    for recording in study.recordings.iter().filter(|recording| !recording.has_pictures()) {
        let space = match &recording.view {
            Some(View { is_head_worn: true, .. }) => Space::HeadCamera,
            Some(View { is_still: true, .. }) => Space::Picture,
            Some(_) => Space::Video,
            None => Space::Frames,
        };
        place(&mut scenes, recording, space);
    }
    // Videos that only one viewer saw, such as scans or screen recordings, still share their frame.
    let is_lone = |scene: &mut Scene| scene.space == Space::Video && scene.recordings.len() == 1;
    for lone in Vec::from_iter(scenes.extract_if(.., is_lone)) {
        place(&mut scenes, lone.recordings[0], Space::Frames);
    }
    scenes.sort_by_key(|scene| std::cmp::Reverse(scene.recordings.len()));
    scenes
}
