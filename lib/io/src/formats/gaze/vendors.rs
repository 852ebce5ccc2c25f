//! The gaze tables that are known by their columns.
//! Names here are simplified: lower case, letters and digits only.

use super::sample::{PUPIL_CONFIDENCE, Space, TimeBase};
use super::scene_camera::INVISIBLE_OR_NEON;
use crate::formats::text::times::{MICROSECOND, MILLISECOND, SECOND};

/// What a validity column holds for a good sample.
#[derive(Clone, Copy)]
pub enum Good {
    AtLeast(f64),
    AtMost(f64),
    /// A number in which these bits are set.
    Bits(u32),
}

/// The columns of one position: an eye's, or the tracker's own mean of both.
/// In a list of names, the first that the header has is used.
#[derive(Clone, Copy)]
pub struct Position {
    pub x: &'static [&'static str],
    /// Empty if `x` holds both, as `(x, y)`.
    pub y: &'static [&'static str],
    /// It is good if any of these columns says so, or if there is none of them.
    pub valid: &'static [&'static str],
}

pub struct Format {
    pub name: &'static str,
    /// The possible time columns, each with its unit in nanoseconds, or `None` where that may be ms or µs.
    pub time: &'static [(&'static str, Option<i64>)],
    /// Choices, best first. The good positions of the first that has any columns are averaged.
    pub positions: &'static [(Space, &'static [Position])],
    pub good: Good,
    /// The position that it has for a lost sample.
    pub lost_at: Option<[f64; 2]>,
    /// Whether its fractions run from -1 to 1.
    pub is_centred: bool,
    /// For each eye: its column, and one that says whether to believe it.
    pub pupils: &'static [(&'static [&'static str], &'static [&'static str])],
    /// A row with text in one of these is an event, and no sample...
    pub events: &'static [&'static str],
    /// ...unless it has a value in one of these too.
    pub sample_columns: &'static [&'static str],
    /// A column that says what a row is, and what it holds for a sample, alone or in a list with `|`.
    pub row_type: Option<(&'static str, &'static str)>,
    pub event_details: &'static [&'static str],
    /// What stands before a message, and so moves the rest of its row one cell on.
    pub message_mark: Option<&'static str>,
    /// Whether an event's text is repeated in each row until the next event.
    pub repeats_events: bool,
    /// Columns that tell several recordings in one export apart.
    pub recordings: &'static [&'static str],
    pub clock: TimeBase,
    pub start_events: &'static [&'static str],
}

const fn at(
    x: &'static [&'static str],
    y: &'static [&'static str],
    valid: &'static [&'static str],
) -> Position {
    Position { x, y, valid }
}

pub const PLAIN: Format = Format {
    name: "plain table",
    time: &[("time", Some(SECOND))],
    positions: &[(Space::FRAME_PIXELS, &[at(&["x"], &["y"], &[])])],
    good: Good::AtLeast(0.5),
    lost_at: None,
    is_centred: false,
    pupils: &[(&["pupil"], &[])],
    events: &[],
    sample_columns: &[],
    row_type: None,
    event_details: &[],
    message_mark: None,
    repeats_events: false,
    recordings: &[],
    clock: TimeBase::Recording,
    start_events: &[],
};

pub const WITH_UNITS: Format = Format {
    name: "table with units",
    time: &[
        ("times", Some(SECOND)),
        ("timems", Some(MILLISECOND)),
        ("timeus", Some(MICROSECOND)),
        ("timens", Some(1)),
    ],
    positions: &[(Space::SCREEN_PIXELS, &[at(&["xpx", "x"], &["ypx", "y"], &[])])],
    lost_at: Some([0.0; 2]),
    clock: TimeBase::Unknown,
    ..PLAIN
};

const TOBII_VALIDITY: &[&str] = &["validityleft", "validityright"];

const TOBII_PRO_LAB: Format = Format {
    name: "Tobii Pro Lab",
    time: &[
        ("recordingtimestampus", Some(MICROSECOND)),
        ("recordingtimestampms", Some(MILLISECOND)),
        ("recordingtimestamp", None),
        ("eyetrackertimestampus", Some(MICROSECOND)),
        ("eyetrackertimestamp", Some(MICROSECOND)),
        ("computertimestampus", Some(MICROSECOND)),
        ("computertimestampms", Some(MILLISECOND)),
        ("computertimestamp", None),
    ],
    positions: &[
        (
            Space::SCREEN_PIXELS,
            &[at(&["gazepointxdacspx", "gazepointx"], &["gazepointydacspx", "gazepointy"], &[])],
        ),
        (
            Space::SCREEN_PIXELS,
            &[
                at(
                    &["gazepointleftxdacspx", "gazepointleftx"],
                    &["gazepointleftydacspx", "gazepointlefty"],
                    &[],
                ),
                at(
                    &["gazepointrightxdacspx", "gazepointrightx"],
                    &["gazepointrightydacspx", "gazepointrighty"],
                    &[],
                ),
            ],
        ),
        (Space::FRAME_PIXELS, &[at(&["gazepointxmcspx"], &["gazepointymcspx"], &[])]),
        (Space::FRAME_FRACTIONS, &[at(&["gazepointxmcsnorm"], &["gazepointymcsnorm"], &[])]),
    ],
    pupils: &[
        (&["pupildiameterleftmm", "pupildiameterleft"], &[]),
        (&["pupildiameterrightmm", "pupildiameterright"], &[]),
    ],
    events: &["event"],
    row_type: Some(("sensor", "eye tracker")),
    event_details: &["eventvalue"],
    recordings: &["recordingname", "participantname"],
    clock: TimeBase::Unknown,
    start_events: &["ScreenRecordingStart", "VideoStimulusStart"],
    ..PLAIN
};

const TOBII_STUDIO_3: Format = Format {
    name: "Tobii Studio",
    time: &[("recordingtimestamp", Some(MILLISECOND)), ("eyetrackertimestamp", Some(MICROSECOND))],
    positions: &[
        (Space::SCREEN_PIXELS, &[at(&["gazepointxadcspx"], &["gazepointyadcspx"], TOBII_VALIDITY)]),
        (
            Space::SCREEN_PIXELS,
            &[
                at(&["gazepointleftxadcspx"], &["gazepointleftyadcspx"], &["validityleft"]),
                at(&["gazepointrightxadcspx"], &["gazepointrightyadcspx"], &["validityright"]),
            ],
        ),
    ],
    good: Good::AtMost(1.0),
    pupils: &[(&["pupilleft"], &[]), (&["pupilright"], &[])],
    events: &["studioevent", "externalevent", "keypressevent", "mouseevent", "event"],
    sample_columns: TOBII_VALIDITY,
    event_details: &["studioeventdata", "externaleventvalue", "descriptor"],
    recordings: &["recordingname", "participantname"],
    clock: TimeBase::Unknown,
    start_events: &["ScreenRecStart", "MovieStart"],
    ..PLAIN
};

const TOBII_EYES: (Space, &[Position]) = (
    Space::SCREEN_PIXELS,
    &[
        at(&["gazepointxleft"], &["gazepointyleft"], &["validityleft"]),
        at(&["gazepointxright"], &["gazepointyright"], &["validityright"]),
    ],
);

pub const TOBII_STUDIO_2: Format = Format {
    time: &[("timestamp", Some(MILLISECOND))],
    positions: &[(Space::SCREEN_PIXELS, &[at(&["gazepointx"], &["gazepointy"], TOBII_VALIDITY)]), TOBII_EYES],
    lost_at: Some([0.0; 2]),
    ..TOBII_STUDIO_3
};

/// PyGaze's older log has Tobii Studio's columns and validity codes. Some labs' logs have the mean of the
/// eyes in another unit.
pub const PYGAZE_OLD_TOBII: Format = Format {
    name: "PyGaze's Tobii log",
    positions: &[TOBII_EYES, TOBII_STUDIO_2.positions[0]],
    lost_at: Some([-1.0; 2]),
    pupils: &[
        (&["pupilsizeleft", "leftpupil", "pupilleft"], &[]),
        (&["pupilsizeright", "rightpupil", "pupilright"], &[]),
    ],
    start_events: &[],
    ..TOBII_STUDIO_2
};

/// The same columns, but 1 is good and 0 is lost.
pub const PYGAZE_TOBII: Format = Format { good: Good::AtLeast(0.5), ..PYGAZE_OLD_TOBII };

const EYETRIBE: Format = Format {
    name: "PyGaze's EyeTribe log",
    time: &[("time", Some(MILLISECOND))],
    positions: &[(Space::SCREEN_PIXELS, &[at(&["rawx"], &["rawy"], &["state"])])],
    good: Good::Bits(1),
    lost_at: Some([0.0; 2]),
    pupils: &[(&["psize"], &[])],
    message_mark: Some("MSG"),
    clock: TimeBase::Tracker,
    ..PLAIN
};

/// iMotions up to version 7. Each sensor's rows repeat the latest values of the others.
const IMOTIONS_OLD: Format = Format {
    name: "iMotions",
    time: &[("timesignal", Some(MILLISECOND))],
    positions: &[(
        Space::SCREEN_PIXELS,
        &[
            at(&["gazeleftx"], &["gazelefty"], &["validityleft"]),
            at(&["gazerightx"], &["gazerighty"], &["validityright"]),
        ],
    )],
    good: Good::AtMost(1.0),
    lost_at: Some([-1.0; 2]),
    pupils: &[(&["pupilleft"], &[]), (&["pupilright"], &[])],
    events: &["markertext"],
    sample_columns: &["gazeleftx", "gazerightx"],
    row_type: Some(("eventsource", "et")),
    recordings: &["name"],
    clock: TimeBase::Tracker,
    ..PLAIN
};

const IMOTIONS: Format = Format {
    time: &[("timestamp", Some(MILLISECOND))],
    positions: &[(
        Space::SCREEN_PIXELS,
        &[
            at(&["etgazeleftx"], &["etgazelefty"], &["etvalidityleft"]),
            at(&["etgazerightx"], &["etgazerighty"], &["etvalidityright"]),
        ],
    )],
    pupils: &[(&["etpupilleft"], &[]), (&["etpupilright"], &[])],
    events: &["slideevent"],
    event_details: &["sourcestimuliname"],
    sample_columns: &["etgazeleftx", "etgazerightx"],
    row_type: None,
    recordings: &[],
    clock: TimeBase::Unknown,
    start_events: &["StartMedia"],
    ..IMOTIONS_OLD
};

const IVIEW_2: Format = Format {
    name: "SMI iView 2",
    time: &[("time", Some(MILLISECOND))],
    positions: &[(Space::SCREEN_PIXELS, &[at(&["screenh"], &["screenv"], &[])])],
    lost_at: Some([0.0; 2]),
    pupils: &[(&["diamh"], &[])],
    clock: TimeBase::Tracker,
    ..PLAIN
};

/// Varjo's video shows the left eye's view.
const VARJO: Format = Format {
    name: "Varjo Base",
    time: &[("relativetovideofirstframetimestamp", Some(1))],
    positions: &[
        (VARJO_VIEW, &[at(&["gazeprojectedtoleftviewx"], &["gazeprojectedtoleftviewy"], &["status"])]),
        (VARJO_VIEW, &[at(&["leftprojectedx"], &["leftprojectedy"], &["leftstatus", "status"])]),
    ],
    good: Good::AtLeast(2.0),
    is_centred: true,
    pupils: &[
        (&["leftpupildiameterinmm", "leftpupilsize"], &["leftstatus"]),
        (&["rightpupildiameterinmm", "rightpupilsize"], &["rightstatus"]),
    ],
    clock: TimeBase::Camera,
    ..PLAIN
};

const VARJO_VIEW: Space = Space { y_up: true, ..Space::FRAME_FRACTIONS };

const TOBII_SDK: Format = Format {
    name: "Tobii Pro SDK",
    time: &[("devicetimestamp", Some(MICROSECOND)), ("systemtimestamp", Some(MICROSECOND))],
    positions: &[
        (
            Space::SCREEN_FRACTIONS,
            &[
                at(&["leftgazepointondisplayarea"], &[], &["leftgazepointvalidity"]),
                at(&["rightgazepointondisplayarea"], &[], &["rightgazepointvalidity"]),
            ],
        ),
        (
            Space::SCREEN_FRACTIONS,
            &[
                at(
                    &["leftgazepointondisplayareax"],
                    &["leftgazepointondisplayareay"],
                    &["leftgazepointvalidity"],
                ),
                at(
                    &["rightgazepointondisplayareax"],
                    &["rightgazepointondisplayareay"],
                    &["rightgazepointvalidity"],
                ),
            ],
        ),
    ],
    pupils: &[
        (&["leftpupildiameter"], &["leftpupilvalidity"]),
        (&["rightpupildiameter"], &["rightpupilvalidity"]),
    ],
    clock: TimeBase::Tracker,
    ..PLAIN
};

pub const PUPIL_CORE: Format = Format {
    name: "Pupil Core export",
    time: &[("gazetimestamp", Some(SECOND)), ("timestamp", Some(SECOND)), ("worldtimestamp", Some(SECOND))],
    positions: &[(Space::PUPIL_CORE, &[at(&["normposx"], &["normposy"], &["confidence"])])],
    good: Good::AtLeast(PUPIL_CONFIDENCE),
    clock: TimeBase::Tracker,
    ..PLAIN
};

pub const PUPIL_CLOUD: Format = Format {
    name: "Pupil Cloud",
    time: &[("timestampns", Some(1))],
    positions: &[(Space::FRAME_PIXELS.of(INVISIBLE_OR_NEON), &[at(&["gazexpx"], &["gazeypx"], &["worn"])])],
    recordings: &["recordingid"],
    clock: TimeBase::Tracker,
    ..PLAIN
};

/// The surface stands where a screen would.
pub const PUPIL_CLOUD_SURFACE: Format = Format {
    name: "Pupil Cloud, on a surface",
    positions: &[
        (
            Space::SCREEN_FRACTIONS,
            &[at(
                &["gazepositiononsurfacexnormalized"],
                &["gazepositiononsurfaceynormalized"],
                &["gazedetectedonsurface"],
            )],
        ),
        (
            Space::SCREEN_PIXELS,
            &[at(
                &["gazepositioninreferenceimagexpx"],
                &["gazepositioninreferenceimageypx"],
                &["gazedetectedinreferenceimage"],
            )],
        ),
    ],
    ..PUPIL_CLOUD
};

const GAZEPOINT: Format = Format {
    name: "Gazepoint",
    time: &[("time#", Some(SECOND)), ("time", Some(SECOND))],
    positions: &[
        (Space::SCREEN_FRACTIONS, &[at(&["bpogx"], &["bpogy"], &["bpogv"])]),
        (
            Space::SCREEN_FRACTIONS,
            &[at(&["lpogx"], &["lpogy"], &["lpogv"]), at(&["rpogx"], &["rpogy"], &["rpogv"])],
        ),
    ],
    pupils: &[(&["lpmm", "lpd"], &["lpmmv", "lpv"]), (&["rpmm", "rpd"], &["rpmmv", "rpv"])],
    events: &["user"],
    repeats_events: true,
    sample_columns: &["bpogx", "lpogx", "rpogx"],
    clock: TimeBase::Unknown,
    ..PLAIN
};

const SMI: Format = Format {
    name: "SMI",
    time: &[("time", Some(MICROSECOND))],
    positions: &[
        (Space::SCREEN_PIXELS, &[at(&["lporxpx"], &["lporypx"], &[]), at(&["rporxpx"], &["rporypx"], &[])]),
        (Space::SCREEN_PIXELS, &[at(&["bporxpx"], &["bporypx"], &[])]),
    ],
    lost_at: Some([0.0; 2]),
    pupils: &[
        (&["lmappeddiametermm", "lpupildiametermm", "ldiaxpx", "ldiapx"], &[]),
        (&["rmappeddiametermm", "rpupildiametermm", "rdiaxpx", "rdiapx"], &[]),
    ],
    row_type: Some(("type", "smp")),
    clock: TimeBase::Tracker,
    ..PLAIN
};

/// Its yaw counts to the left.
const ARIA_ANGLES: Space = Space { angles: Some([-1.0, 1.0]), ..Space::DEGREES };

const ARIA: Format = Format {
    name: "Project Aria",
    time: &[("trackingtimestampus", Some(MICROSECOND))],
    positions: &[
        (ARIA_ANGLES, &[at(&["yawradscpf"], &["pitchradscpf"], &[])]),
        (
            ARIA_ANGLES,
            &[
                at(&["leftyawradscpf"], &["pitchradscpf"], &[]),
                at(&["rightyawradscpf"], &["pitchradscpf"], &[]),
            ],
        ),
    ],
    clock: TimeBase::Tracker,
    ..PLAIN
};

pub const FORMATS: &[Format] = &[
    TOBII_STUDIO_3,
    TOBII_PRO_LAB,
    TOBII_STUDIO_2,
    TOBII_SDK,
    PUPIL_CORE,
    PUPIL_CLOUD,
    PUPIL_CLOUD_SURFACE,
    GAZEPOINT,
    SMI,
    IVIEW_2,
    EYETRIBE,
    IMOTIONS_OLD,
    IMOTIONS,
    VARJO,
    ARIA,
    PLAIN,
    WITH_UNITS,
];

/// Columns that show a table to be an export of events.
pub const EVENT_EXPORTS: &[&str] = &[
    "fixationid",
    "blinkid",
    "saccadeid",
    "fixationpointx",
    "fixationpointxmcspx",
    "fixationindex",
    "eventtype",
];
