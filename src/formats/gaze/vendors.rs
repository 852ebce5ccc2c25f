//! The gaze tables that are known by their columns.
//! Names here are simplified: lower case, letters and digits only.

use super::sample::{Clock, PUPIL_CONFIDENCE, Space};
use super::scene_camera::INVISIBLE_OR_NEON;
use crate::formats::times::{MICROSECOND, MILLISECOND, SECOND};

/// What a validity column holds for a good sample.
#[derive(Clone, Copy)]
pub enum Good {
    AtLeast(f64),
    AtMost(f64),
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
    /// Each with its unit in nanoseconds, or `None` where that may be ms or µs.
    pub time: &'static [(&'static str, Option<i64>)],
    /// Choices, best first. The good positions of the first that has any columns are averaged.
    pub positions: &'static [(Space, &'static [Position])],
    pub good: Good,
    pub zero_is_lost: bool,
    /// For each eye: its column, and one that says whether to believe it.
    pub pupils: &'static [(&'static [&'static str], &'static [&'static str])],
    /// A row with text in one of these is an event, and no sample...
    pub events: &'static [&'static str],
    /// ...unless it has a value in one of these too.
    pub sample_columns: &'static [&'static str],
    /// A column that says what a row is, and what it holds for a sample.
    pub row_type: Option<(&'static str, &'static str)>,
    pub event_details: &'static [&'static str],
    /// Whether an event's text is repeated in each row until the next event.
    pub repeats_events: bool,
    /// Columns that tell several recordings in one export apart.
    pub recordings: &'static [&'static str],
    pub clock: Clock,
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
    zero_is_lost: false,
    pupils: &[(&["pupil"], &[])],
    events: &[],
    sample_columns: &[],
    row_type: None,
    event_details: &[],
    repeats_events: false,
    recordings: &[],
    clock: Clock::Recording,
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
    zero_is_lost: true,
    clock: Clock::Unknown,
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
    clock: Clock::Unknown,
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
    clock: Clock::Unknown,
    start_events: &["ScreenRecStart", "MovieStart"],
    ..PLAIN
};

const TOBII_STUDIO_2: Format = Format {
    time: &[("timestamp", Some(MILLISECOND))],
    positions: &[
        (Space::SCREEN_PIXELS, &[at(&["gazepointx"], &["gazepointy"], TOBII_VALIDITY)]),
        (
            Space::SCREEN_PIXELS,
            &[
                at(&["gazepointxleft"], &["gazepointyleft"], &["validityleft"]),
                at(&["gazepointxright"], &["gazepointyright"], &["validityright"]),
            ],
        ),
    ],
    zero_is_lost: true,
    ..TOBII_STUDIO_3
};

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
    clock: Clock::Tracker,
    ..PLAIN
};

const PUPIL_CORE: Format = Format {
    name: "Pupil Core export",
    time: &[("gazetimestamp", Some(SECOND)), ("timestamp", Some(SECOND)), ("worldtimestamp", Some(SECOND))],
    positions: &[(Space::PUPIL_CORE, &[at(&["normposx"], &["normposy"], &["confidence"])])],
    good: Good::AtLeast(PUPIL_CONFIDENCE),
    clock: Clock::Tracker,
    ..PLAIN
};

const PUPIL_CLOUD: Format = Format {
    name: "Pupil Cloud",
    time: &[("timestampns", Some(1))],
    positions: &[(Space::FRAME_PIXELS.of(INVISIBLE_OR_NEON), &[at(&["gazexpx"], &["gazeypx"], &["worn"])])],
    recordings: &["recordingid"],
    clock: Clock::Tracker,
    ..PLAIN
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
    clock: Clock::Unknown,
    ..PLAIN
};

const SMI: Format = Format {
    name: "SMI",
    time: &[("time", Some(MICROSECOND))],
    positions: &[
        (Space::SCREEN_PIXELS, &[at(&["lporxpx"], &["lporypx"], &[]), at(&["rporxpx"], &["rporypx"], &[])]),
        (Space::SCREEN_PIXELS, &[at(&["bporxpx"], &["bporypx"], &[])]),
    ],
    zero_is_lost: true,
    pupils: &[
        (&["lmappeddiametermm", "lpupildiametermm", "ldiaxpx", "ldiapx"], &[]),
        (&["rmappeddiametermm", "rpupildiametermm", "rdiaxpx", "rdiapx"], &[]),
    ],
    row_type: Some(("type", "smp")),
    clock: Clock::Tracker,
    ..PLAIN
};

pub const FORMATS: &[Format] = &[
    TOBII_STUDIO_3,
    TOBII_PRO_LAB,
    TOBII_STUDIO_2,
    TOBII_SDK,
    PUPIL_CORE,
    PUPIL_CLOUD,
    GAZEPOINT,
    SMI,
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
