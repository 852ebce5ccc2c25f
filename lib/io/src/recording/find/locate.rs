//! Decides, before any node opens, which sources are live and which camera each stream belongs to.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use scanpath_engine::data::{Kind, Rect, Size};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::located::{Located, Origin};
use super::sources::{Sources, StreamRequest};
use crate::devices::Address;
use crate::formats::log::{Channel, Log, proto};
use crate::media::{Input, Liveness, liveness};
use crate::recording::gaze::StoredGaze;
use crate::recording::settings::keys::StreamKeys;
use crate::recording::settings::manifest::Described;
use crate::recording::video::camera::{Camera, TrackerClock};
use crate::recording::video::reader::{CameraReader, CameraRole, main_clock};

impl Sources {
    /// The streams of `requests`, in their order. `with_packets` keeps videos' packets for a run log.
    pub fn locate(&self, requests: &[StreamRequest], with_packets: bool) -> Result<Vec<Located>> {
        let find = |request: &StreamRequest| request.step(|| self.find(request, requests));
        let mut all: Vec<Located> = requests.iter().map(find).collect::<Result<_>>()?;
        mark_live(requests, &mut all)?;
        let own_gaze = requests
            .iter()
            .find(|request| request.op == Some("gaze") && self.stands_for_usual(request, requests));
        if let Some(request) = own_gaze {
            self.trial_cache.gaze_keys.get_or_init(|| request.keys.clone());
        }
        let mut cameras =
            Cameras { sources: self, requests, by_name: HashMap::new(), usual: None, main_clock: None };
        cameras.open_all(&mut all, with_packets)?;
        for (request, located) in requests.iter().zip(&mut all) {
            if request.op.is_some() && !matches!(request.kind, Kind::Frames | Kind::Words) {
                located.camera = request.step(|| cameras.of(request, located))?;
                if request.kind == Kind::Gaze {
                    show_still_during(located);
                }
            }
        }
        for (index, request) in requests.iter().enumerate() {
            if request.op.is_some() && matches!(request.kind, Kind::Signal | Kind::Events) {
                all[index].gaze = self.gaze_beside(&all[index], requests, &all).map(Box::new);
            }
        }
        Ok(all)
    }

    /// The gaze whose clock `stream` may share: the run's gaze from the same file, or else the recording's
    /// own gaze, or else the run's only gaze file.
    fn gaze_beside(&self, stream: &Located, requests: &[StreamRequest], all: &[Located]) -> Option<Located> {
        let Origin::Stored(own) = &stream.origin else { return None };
        let gazes = requests.iter().zip(all).filter(|(request, _)| request.op == Some("gaze"));
        let gazes =
            Vec::from_iter(gazes.filter(|(_, gaze)| matches!(gaze.origin, Origin::Stored(Input::File(_)))));
        let copy = |gaze: &Located| Located {
            camera: gaze.camera.clone(),
            ..Located::new(gaze.origin.clone(), gaze.keys.clone())
        };
        let same_file = gazes.iter().find(|(_, gaze)| gaze.input().is_some_and(|input| input.is_same(own)));
        let found = same_file.or(gazes.iter().find(|(request, _)| self.reads_usual(request)));
        found.map(|(_, gaze)| copy(gaze)).or_else(|| match self.usual_input("gaze", &stream.keys) {
            Ok(Some(input @ Input::File(_))) => Some(Located {
                camera: stream.camera.clone(),
                ..Located::new(Origin::Stored(input), self.usual_keys("gaze"))
            }),
            _ => (gazes.len() == 1).then(|| copy(gazes[0].1)),
        })
    }
}

/// Has a camera that is a single picture show it for as long as its `gaze` lasts.
fn show_still_during(gaze: &Located) {
    let is_on_a_disk = gaze.input().and_then(Input::file).is_some_and(|path| path.is_file() || path.is_dir());
    let Some(camera) = gaze.camera.as_ref().filter(|camera| camera.still_for.is_some() && is_on_a_disk)
    else {
        return;
    };
    // The node that reads the gaze reports its faults.
    if let Some(end) = notices::quietly(|| StoredGaze::open(gaze).ok()??.end()) {
        camera.show_still_until(end);
    }
}

/// In a run that has a live input, gaze or sound that comes over a network is live too.
fn mark_live(requests: &[StreamRequest], all: &mut [Located]) -> Result<()> {
    let ask = |(request, located): (&StreamRequest, &Located)| match (
        located.input(),
        StreamRequest::track(request.kind),
    ) {
        (Some(input), _) if request.step(|| Address::of(input))?.is_some() => Ok(Liveness::Live),
        (Some(input), Some(track)) => request.step(|| liveness(input, track)),
        _ if request.is_pushed && request.kind == Kind::Frames => Ok(Liveness::Live),
        _ => Ok(Liveness::Stored),
    };
    let answers: Vec<Liveness> = requests.iter().zip(&*all).map(ask).collect::<Result<_>>()?;
    for ((request, located), &answer) in requests.iter().zip(all).zip(&answers) {
        let follows =
            answer == Liveness::Streamed && request.kind != Kind::Frames && answers.contains(&Liveness::Live);
        if let Some(input) = located.input().filter(|_| answer == Liveness::Live || follows) {
            located.origin = Origin::Live(input.clone());
        }
    }
    Ok(())
}

struct Cameras<'a> {
    sources: &'a Sources,
    requests: &'a [StreamRequest],
    by_name: HashMap<String, Arc<Camera>>,
    /// The name of the camera that a stream belongs to if nothing says otherwise.
    usual: Option<&'a str>,
    main_clock: Option<TrackerClock>,
}

impl<'a> Cameras<'a> {
    fn open_all(&mut self, all: &mut [Located], with_packets: bool) -> Result<()> {
        let sources = self.sources;
        let requests = self.requests;
        let cameras = || requests.iter().enumerate().filter(|(_, request)| request.kind == Kind::Frames);
        let is_main = |request: &StreamRequest| sources.stands_for_usual(request, requests);
        let main = cameras()
            .filter(|(_, request)| is_main(request))
            .min_by_key(|(_, request)| request.name != "video");
        let only =
            cameras().next().filter(|(_, only)| cameras().count() == 1 && sources.described(only).is_none());
        self.usual = main.or(only).map(|(_, request)| request.name.as_str());
        self.main_clock = match main {
            Some((index, request)) => match &all[index].origin {
                Origin::Stored(input) => {
                    request.step(|| main_clock(input, &sources.main_video_keys(input, &all[index].keys)?))?
                }
                _ => None,
            },
            // No node reads that video, so a fault in it is no reason to fail.
            None => {
                self.own_video().ok().flatten().and_then(|(input, keys)| main_clock(&input, &keys).ok()?)
            }
        };
        for (index, request) in cameras() {
            let located = &mut all[index];
            let unread = Camera { hiding: located.keys.hiding.clone(), ..Camera::default() };
            let camera = request.step(|| match &located.origin {
                Origin::Stored(input) => {
                    let reader = match is_main(request) {
                        true => CameraReader::open(
                            input,
                            &sources.main_video_keys(input, &located.keys)?,
                            CameraRole::Main,
                            with_packets,
                        ),
                        false => CameraReader::open(
                            input,
                            &located.keys,
                            CameraRole::Beside(self.main_clock),
                            with_packets,
                        ),
                    };
                    Ok(Some(located.reader.insert(reader?).camera.clone()))
                }
                Origin::Live(input) => Ok(Some(Arc::new(Camera { live: Some(input.clone()), ..unread }))),
                Origin::Pushed => Ok(Some(unread.into())),
                Origin::Log(log, channel) => {
                    let camera = Camera { hiding: unread.hiding, ..logged_camera(log, channel)? };
                    Ok(Some(camera.into()))
                }
                Origin::Absent(_) => Ok(request.op.is_none().then(|| unread.into())),
            })?;
            if let Some(camera) = &camera {
                camera.is_read.store(true, Relaxed);
                self.by_name.insert(request.name.clone(), camera.clone());
            }
            located.camera = camera;
        }
        Ok(())
    }

    fn own_video(&self) -> Result<Option<(Input, StreamKeys)>> {
        let keys = self.sources.usual_keys("video");
        let input = self.sources.usual_input("video", &keys)?.filter(|input| input.file().is_some());
        input.map(|input| self.sources.main_video_keys(&input, &keys).map(|keys| (input, keys))).transpose()
    }

    /// The camera of a stream that is no camera. It is opened for its clock and size even if no node reads
    /// it.
    fn of(&mut self, request: &StreamRequest, located: &Located) -> Result<Option<Arc<Camera>>> {
        let holds_it = |camera: &&Arc<Camera>| {
            let mut inputs = camera.parts.iter().map(|(input, _)| input);
            located.input().is_some_and(|own| inputs.any(|input| input.is_same(own)))
        };
        let named = located.keys.camera.as_deref();
        let mut in_order = self.requests.iter().filter_map(|request| self.by_name.get(&request.name));
        if let (None, Kind::Audio, Some(camera)) = (named, request.kind, in_order.find(holds_it)) {
            return Ok(Some(camera.clone()));
        }
        let name = named.or(request.aligned_with.first().map(String::as_str)).or(self.usual);
        let name = name.filter(|&name| name != "video" || self.by_name.contains_key(name)).or(self.usual);
        if let Some(other) = request.aligned_with.iter().find(|other| Some(other.as_str()) != name) {
            let text = format!(
                "`{}` is in the pixels of `{}`, but is aligned with the frames of `{other}`; if they show the \
                 same view, give those another `gaze` node with `video: {other}`",
                request.name,
                name.unwrap_or("video")
            );
            notices::doubt("other-camera", text)?;
        }
        // No node can have an empty name.
        let name = name.unwrap_or_default();
        if !self.by_name.contains_key(name) && self.requests.iter().all(|request| request.name != name) {
            let reader = match self.sources.recording.manifest.further().find(|stream| stream.name == name) {
                Some(Described {
                    op: "video", keys: keys @ StreamKeys { input: Some(input), .. }, ..
                }) => Some(CameraReader::open(input, keys, CameraRole::Beside(self.main_clock), false)?),
                _ if !name.is_empty() => {
                    return Err(Error::input(format!(
                        "its `video` is `{name}`, and there is no such camera"
                    )));
                }
                _ => self
                    .own_video()?
                    .map(|(input, keys)| CameraReader::open(&input, &keys, CameraRole::Main, false))
                    .transpose()?,
            };
            self.by_name.extend(reader.map(|reader| (name.to_owned(), reader.camera)));
        }
        Ok(self.by_name.get(name).cloned())
    }
}

pub fn logged_camera(log: &Log, channel: &Channel) -> Result<Camera> {
    let first = log.records::<proto::Frame>(channel)?.next().transpose()?.unwrap_or_default();
    let shown = Size::new(first.width.max(1), first.height.max(1));
    let place = first.place();
    let corner = <[u32; 2]>::try_from(first.corner).ok().filter(|_| place.is_none());
    let about = log.about.cameras.get(&channel.name).copied().unwrap_or_default();
    let camera = Camera {
        logged: Some(channel.clone()),
        logged_crop: corner.map(|[x, y]| Rect { x, y, size: shown }),
        stated_region: about.stated_region,
        ..Camera::default()
    };
    camera.show_size(about.first_size.or(place.map(|place| place.frame)).unwrap_or(shown));
    Ok(camera)
}
