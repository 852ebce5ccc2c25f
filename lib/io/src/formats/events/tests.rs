use scanpath_engine::data::Size;

use super::*;
use crate::formats::gaze::{Space, TimeBase};
use crate::formats::testing::{folder_with, real, xdf_file};

fn open_bytes(bytes: impl AsRef<[u8]>, layout: &EventSettings, tally: &mut Tally) -> Result<EventFile> {
    open(&folder_with(&[("e.csv", bytes.as_ref())]).path().join("e.csv"), layout, tally)
}

fn table(text: &str) -> EventFile {
    open_bytes(text, &EventSettings::default(), &mut Tally::default()).unwrap()
}

/// Each event's start and end in milliseconds, and its kind.
fn spans(file: &EventFile) -> Vec<(i64, i64, &str)> {
    let millis = |time: scanpath_engine::data::Time| time.nanos() / 1_000_000;
    file.events.iter().map(|event| (millis(event.start), millis(event.end), &*event.kind)).collect()
}

fn select(name: &str) -> EventSettings {
    EventSettings { select: Some(name.into()), ..EventSettings::default() }
}

fn between(start: &str, end: Option<&str>) -> EventSettings {
    EventSettings { matching: Some(start.into()), until: end.map(Into::into), ..EventSettings::default() }
}

fn open_real(name: &str, layout: &EventSettings) -> Option<EventFile> {
    Some(open(&real(name)?, layout, &mut Tally::default()).unwrap())
}

#[test]
fn a_table_is_read_by_its_usual_names_and_sorted() {
    for text in [
        "start,end,kind\n90,90,b\n1.5,2,a\n",
        "START\tEND\tKIND\n1.5\t2\ta\n90\t\tb\n",
        "onset\tduration\ttrial_type\n1.5\t0.5\ta\n90\tn/a\tb\n",
        "Start of session 3\nLabel;Start [ms];Duration\na;1500;500\nb;90000;0\n",
        "begin;duration (ms);name\n1,5;500;a\n01:30;0;b\n",
    ] {
        let file = table(text);
        assert_eq!(spans(&file), [(1500, 2000, "a"), (90_000, 90_000, "b")], "{text}");
        assert_eq!(file.clock, TimeBase::Recording, "{text}");
    }
    assert_eq!(spans(&table("time\n2\n")), [(2000, 2000, "event")]);
}

#[test]
fn the_user_can_name_the_columns_and_the_unit() {
    let [start_column, end_column, kind_column] = ["from", "to", "task"].map(|name| Some(name.to_owned()));
    let layout = EventSettings {
        start_column,
        end_column,
        kind_column,
        time_unit: Some(1_000_000),
        ..EventSettings::default()
    };
    let file = open_bytes("task,from,to\nread,5,9\n", &layout, &mut Tally::default()).unwrap();
    assert_eq!(spans(&file), [(5, 9, "read")]);
}

#[test]
fn a_written_table_reads_back() {
    use crate::formats::write::{CsvTable, TextFormat};
    use scanpath_engine::data::{Event, Kind, Message, Time};
    let start = Time::from_nanos(1);
    let end = Time::from_nanos(2_500_000_000);
    let centre = Some([0.25, 0.5]);
    let mut bytes = Vec::new();
    let event: Message = Event { centre, ..Event::new(start..end, "=a, b") }.into();
    let mut csv = CsvTable::new("marks", Kind::Events, &[]);
    csv.header(false, &mut bytes).and_then(|()| csv.message(1, &event, &mut bytes)).unwrap();
    let file = table(str::from_utf8(&bytes).unwrap());
    assert_eq!(file.events, [FileEvent { label: None, start, end, kind: "=a, b".into(), position: centre }]);
    assert_eq!(file.space, Space::FRAME_FRACTIONS);
}

#[test]
fn pupil_cores_fixations_last_milliseconds_and_its_annotations_seconds() {
    let file = table("id,start_timestamp,duration,norm_pos_x,norm_pos_y,dispersion\n1,7.5,250,0.1,0.9,1\n");
    assert_eq!(spans(&file), [(7500, 7750, "fixation")]);
    assert_eq!((file.events[0].position, file.space), (Some([0.1, 0.9]), Space::PUPIL_CORE));
    let file = table("index,timestamp,label,duration,time\n3,7.5,go,2,99\n");
    assert_eq!((spans(&file), file.clock), (vec![(7500, 9500, "go")], TimeBase::Tracker));
}

#[test]
fn two_messages_make_a_trial() {
    let text = "time,kind\n1,TRIAL 1\n2,End\n3,TRIAL 10\n4,note\n5,End\n6,trial11\n";
    let mut tally = Tally::default();
    let file = open_bytes(text, &between("trial", Some("END")), &mut tally).unwrap();
    assert_eq!(spans(&file), [(1000, 2000, "TRIAL 1"), (3000, 5000, "TRIAL 10")]);
    assert_eq!((file.filtered, tally.dropped.values().sum::<usize>()), (3, 1));
    let file = open_bytes(text, &between("Trial 1", None), &mut tally).unwrap();
    assert_eq!(spans(&file), [(1000, 1000, "TRIAL 1")]);
    let file = open_bytes(text, &between("trial", Some("trial")), &mut tally).unwrap();
    assert_eq!(spans(&file), [(1000, 3000, "TRIAL 1"), (3000, 6000, "TRIAL 10")]);
}

#[test]
fn a_bad_file_is_refused_with_its_place_and_the_cure() {
    let none = EventSettings::default;
    for (text, layout, expected) in [
        ("start,end\n1,2\n5,4\n", none(), "e.csv:3: the event ends before it starts"),
        ("start,end\n1,2\nsoon,4\n", none(), "e.csv:3: column `start`: `soon` is not a number"),
        ("start,start\n1,2\n", none(), "two columns are named `start`"),
        ("from,to\n1,2\n", none(), "columns: { start: NAME"),
        ("start,kind\n1,a\n", select("blinks"), "no `blinks` to `select`"),
        ("start,kind\n1,a\n", between("a", Some("z")), "no event holds `z`"),
        ("MSG\t1 a\nEFIX L 1 oops\n", select("fixations"), "e.csv:2: the event's times"),
        ("TIME,BPOGX,BPOGY\n0,1,1\n", select("blinks"), "only its messages can be read"),
    ] {
        let fault = open_bytes(text, &layout, &mut Tally::default()).err().unwrap().to_string();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn an_eyelink_message_is_moved_by_its_offset_and_a_bare_number_is_a_code() {
    assert_eq!(spans(&table("MSG\t100 -14 shown\nMSG\t200 7\n")), [(114, 114, "shown"), (200, 200, "7")]);
}

#[test]
fn a_gazepoint_message_counts_once_while_it_is_repeated() {
    let file = table("TIME,BPOGX,BPOGY,USER\n0,1,1,\n1,1,1,go\n2,1,1,go\n3,1,1,\n4,1,1,go\n");
    assert_eq!(spans(&file), [(1000, 1000, "go"), (4000, 4000, "go")]);
}

#[test]
fn xdf_gives_all_markers_or_the_selected_stream() {
    let bytes =
        xdf_file(&[("Keys", "Markers", &[]), ("Amp", "EEG", &["Cz"]), ("Codes", "Markers", &["code"])]);
    let with = |layout| open_bytes(&bytes, &layout, &mut Tally::default());
    assert_eq!(spans(&with(EventSettings::default()).unwrap()), [(1000, 1000, "Keys"), (3000, 3000, "1")]);
    assert_eq!(spans(&with(select("keys")).unwrap()), [(1000, 1000, "Keys")]);
    assert!(with(select("Amp")).err().unwrap().to_string().contains("read it with `signal`"));
}

#[test]
fn real_eyelink_events() {
    let open = |name| open_real("gaze/eyelink_asc/bino500.asc", &select(name));
    let Some((fixations, saccades)) = open("fixations").zip(open("saccades")) else { return };
    let both = [(6_185_403, 6_185_567, "fixation left"), (6_185_403, 6_186_149, "fixation right")];
    assert_eq!(spans(&fixations)[..2], both);
    assert_eq!(fixations.events[0].position, Some([503.3, 370.6]));
    assert_eq!((fixations.space, fixations.screen), (Space::SCREEN_PIXELS, Some(Size::new(1024, 768))));
    assert_eq!(saccades.events[0].position, Some([488.7, 370.5]));
    let trials =
        open_real("gaze/eyelink_asc/bino500.asc", &between("TRIALID", Some("TRIAL_RESULT"))).unwrap();
    assert_eq!(trials.events.len(), 4);
    let blinks = open_real("gaze/eyelink_asc/eyelink_binocular_example.asc", &select("blinks")).unwrap();
    assert_eq!(spans(&blinks)[0], (1_408_787, 1_408_883, "blink left"));
}

#[test]
fn real_pupil_events_are_found_from_the_folder_or_the_gaze() {
    for name in ["gaze/pupil_cloud/invisible", "gaze/pupil_cloud/invisible/gaze.csv"] {
        let Some(file) = open_real(name, &between("begin", Some("end"))) else { return };
        assert_eq!(spans(&file), [(1_685_088_812_484, 1_685_088_830_121, "recording.begin")]);
        assert_eq!(file.clock, TimeBase::Tracker);
        let first = &open_real(name, &select("fixations")).unwrap().events[0];
        assert_eq!(
            (first.start.nanos(), first.position),
            (1_685_088_813_175_076_015, Some([632.541, 643.173]))
        );
        let blinks = open_real(name, &select("blinks")).unwrap();
        assert_eq!(spans(&blinks)[0], (1_685_088_815_215, 1_685_088_815_422, "blink"));
    }
}

#[test]
fn real_messages_have_the_times_that_video_starts_at_finds() {
    for name in [
        "recordings/neon",
        "gaze/eyelink_asc/mono2000.asc",
        "gaze/smi/didec_example.txt",
        "gaze/tobii_pro_lab/data_export_v1_102.tsv",
        "gaze/tobii_studio/studio_3_4_5_x3_120.tsv",
        "gaze/tobii_glasses2/livedata.json.gz",
        "gaze/tobii_glasses3/eventdata.gz",
    ] {
        let Some(file) = open_real(name, &EventSettings::default()) else { return };
        let first = file.events.first().expect(name);
        let found = gaze::find_event(&real(name).unwrap(), &Default::default(), &[&first.kind]).unwrap();
        assert_eq!(found, Ok(first.start), "{name}");
    }
}

#[test]
fn real_sync_pulses_of_glasses_3_are_found_beside_the_gaze() {
    let Some(file) = open_real("gaze/tobii_glasses3/gazedata.gz", &EventSettings::default()) else { return };
    assert_eq!(spans(&file)[..2], [(114, 114, "syncport out 1"), (614, 614, "syncport out 0")]);
}

#[test]
fn real_xdf_markers() {
    let Some(file) = open_real("gaze/xdf/minimal.xdf", &between("hello", None)) else { return };
    assert_eq!(spans(&file).iter().map(|span| span.2).collect::<Vec<_>>(), ["Hello", "Hello"]);
}
