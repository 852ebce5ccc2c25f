use super::*;
use crate::formats::Tally;
use crate::formats::gaze::order::InOrder;
use crate::formats::gaze::{Samples, TimeBase};
use crate::formats::testing::{folder_with, real, time_file, xdf_file};

#[derive(Debug)]
struct Read {
    channels: Vec<String>,
    clock: TimeBase,
    /// Each row's nanoseconds and values, with `None` for NaN.
    rows: Vec<(i64, Vec<Option<f64>>)>,
    dropped: Vec<(&'static str, usize)>,
}

fn read(path: &Path, layout: &SignalSettings) -> Result<Read> {
    let file = open(path, layout)?;
    let mut tally = Tally::default();
    let mut rows = Vec::new();
    let mut ordered: InOrder<_> = InOrder::new("test".into(), file.rows);
    while let Some(row) = ordered.next(&mut tally)? {
        rows.push((row.time.nanos(), row.values.iter().map(|&x| (!x.is_nan()).then_some(x)).collect()));
    }
    let dropped = tally.dropped.into_iter().map(|(reason, count)| (reason.what, count)).collect();
    Ok(Read { channels: file.channels.to_vec(), clock: file.clock, rows, dropped })
}

fn read_bytes(bytes: impl AsRef<[u8]>, layout: &SignalSettings) -> Result<Read> {
    read(&folder_with(&[("s.csv", bytes.as_ref())]).path().join("s.csv"), layout)
}

fn table(text: &str) -> Read {
    read_bytes(text, &SignalSettings::default()).unwrap()
}

fn fault(bytes: impl AsRef<[u8]>, layout: &SignalSettings) -> String {
    read_bytes(bytes, layout).unwrap_err().to_string()
}

fn row(nanos: i64, values: &[f64]) -> (i64, Vec<Option<f64>>) {
    (nanos, values.iter().copied().map(Some).collect())
}

fn channels(names: &[&str]) -> SignalSettings {
    SignalSettings {
        channels: Some(names.iter().map(|&name| name.into()).collect()),
        ..SignalSettings::default()
    }
}

#[test]
fn a_table_is_read_however_it_was_saved() {
    for text in [
        "time,a,b\n1.5,0.25,-3\n",
        "\u{feff}Time;a;b;\r\n1,5;0,25;-3;\r\n",
        "Time, of day\nRate, 100\n\nt\ta\tb\n1.5\t2.5e-1\t-3\n",
        "# time a b\n1.5 0.25 -3\n",
        ",a,sensor_id,time_ms,b,note\n0,0.25,7,1500,-3,ok\n",
        "timestamp [µs],a,b\n1500000,0.25,-3\n",
        "timeNs,a,b\n1500000000,0.25,-3\n",
        "time,a,b\n00:00:01.5,0.25,-3\n",
        "stream,seq,time,a,b\nprobe,1,1.5,0.25,-3\n",
    ] {
        let read = table(text);
        assert_eq!(read.channels, ["a", "b"], "{text}");
        assert_eq!(read.rows, [row(1_500_000_000, &[0.25, -3.0])], "{text}");
    }
}

#[test]
fn a_named_column_keeps_the_unit_in_its_name_unless_units_gives_one() {
    let layout = SignalSettings { time_column: Some("Clock (ms)".into()), ..channels(&["B", "a"]) };
    let text = "Clock (ms),a,b\n2,3,4\n";
    assert_eq!(read_bytes(text, &layout).unwrap().rows, [row(2_000_000, &[4.0, 3.0])]);
    assert_eq!(read_bytes(text, &SignalSettings { time_unit: Some(1), ..layout }).unwrap().rows[0].0, 2);
}

#[test]
fn a_column_that_starts_empty_is_a_channel_unless_text_comes() {
    let early: String = (0..500).map(|index| format!("{index},1,,\n")).collect();
    let read = table(&format!("time_ms,a,late,note\n{early}500,,7,hello\n,1,1,\n501,2"));
    assert_eq!(read.channels, ["a", "late"]);
    assert_eq!(read.rows[0].1, [Some(1.0), None]);
    assert_eq!(read.rows[500].1, [None, Some(7.0)]);
    assert_eq!(read.dropped, [("rows cut short at the end of the file", 1), ("rows with no time", 1)]);
}

#[test]
fn a_bad_table_is_refused_with_its_place_and_the_cure() {
    let wide: String = (0..1025).map(|index| format!(",c{index}")).collect();
    for (text, expected) in [
        ("time,a,a\n0,1,2\n", "two channels are named `a`"),
        ("time,time,a\n0,1,2\n", "two columns are named `time`"),
        ("when,a\n0,1\n", "columns: { time: NAME }"),
        ("time of day,a\n0,1\n", "columns: { time: NAME }"),
        ("time,a\n0,1\n1,2\n2,oops\n", "s.csv:4: column `a`: `oops` is not a number"),
        ("time,note\n0,hello\n", "no column of numbers"),
        ("timestamp,a\n1650316510458,1\n", "is its unit right?"),
        ("recording id,time,a\np,0,1\nq,0,1\n", "s.csv:3: the table holds several recordings"),
        (&format!("time{wide}\n"), "over the limit of 1024"),
    ] {
        let fault = fault(text, &SignalSettings::default());
        assert!(fault.contains(expected), "{fault}");
    }
    assert!(fault("time,gyro\n0,1\n", &channels(&["giro"])).contains("did you mean `gyro`?"));
}

#[test]
fn a_stray_stamp_is_not_called_gaze() {
    assert_eq!(table("time,a\n5,1\n1,1\n5.1,1\n").dropped, [("signal samples that went back in time", 1)]);
}

#[test]
fn xdf_gives_its_one_signal_or_the_selected_one() {
    let eeg = ("Amp", "EEG", &["Fp1", "Cz"][..]);
    let gaze = ("Eyes", "Gaze", &["x", "y"][..]);
    let read =
        read_bytes(xdf_file(&[gaze, eeg, ("Marks", "Markers", &[])]), &SignalSettings::default()).unwrap();
    assert_eq!(read.channels, ["Fp1", "Cz"]);
    assert_eq!(read.rows, [row(2_000_000_000, &[1.0, 2.0])]);
    let two = xdf_file(&[eeg, ("Heart", "ECG", &["II"])]);
    assert!(fault(&two, &SignalSettings::default()).contains("choose one with `select`"));
    let heart = SignalSettings { select: Some("heart".into()), ..SignalSettings::default() };
    assert_eq!(read_bytes(&two, &heart).unwrap().channels, ["II"]);
}

fn floats(values: std::ops::RangeInclusive<u8>) -> Vec<u8> {
    values.flat_map(|value| f32::from(value).to_le_bytes()).collect()
}

fn read_folder(files: &[(&str, &[u8])]) -> Result<Read> {
    read(folder_with(files).path(), &SignalSettings::default())
}

const TEN: [f64; 10] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0];
const DATE: i64 = 1_741_948_698_620_648_018;

#[test]
fn a_neons_records_are_read_in_parts_with_or_without_their_times() {
    for has_time in [true, false] {
        let record = |time| [if has_time { time_file(&[time]) } else { Vec::new() }, floats(1..=10)].concat();
        let read = read_folder(&[
            ("imu ps10.raw", &record(DATE + 1)),
            ("imu ps10.time", &time_file(&[DATE + 1, DATE + 2])),
            ("imu ps2.raw", &record(DATE)),
            ("imu ps2.time", &time_file(&[DATE])),
        ])
        .unwrap();
        assert_eq!(read.rows, [row(DATE, &TEN), row(DATE + 1, &TEN)]);
        assert_eq!(read.dropped, [("signal samples that lack a time or values", 1)]);
    }
}

#[test]
fn a_neons_dtype_names_its_channels() {
    let raw = [time_file(&[DATE]), floats(1..=2)].concat();
    let time = time_file(&[DATE]);
    let with = |dtype| read_folder(&[("imu ps1.raw", &raw), ("imu ps1.time", &time), ("imu.dtype", dtype)]);
    let read = with(b"[('timestamp_ns', 'int64'), ('gyro_x', 'float32'), (\"roll\", \"<f4\")]").unwrap();
    assert_eq!(read.channels, ["gyro_x", "roll"]);
    assert_eq!(read.rows, [row(DATE, &[1.0, 2.0])]);
    assert!(with(b"[('gyro_x', 'float64')]").unwrap_err().to_string().contains("not known"));
}

#[test]
fn extimu_is_a_neons_packets_or_an_invisibles_floats() {
    let message = |tag: u8, values: &[f64]| {
        let field =
            |(number, value): (u8, &f64)| [&[number << 3 | 5][..], &(*value as f32).to_le_bytes()].concat();
        [vec![tag << 3 | 2, 5 * values.len() as u8], (1..).zip(values).flat_map(field).collect()].concat()
    };
    let packet = [vec![8, 1], message(2, &TEN[3..6]), message(3, &TEN[..3]), message(4, &TEN[6..])].concat();
    let with =
        |raw: &[u8], times| read_folder(&[("extimu ps1.raw", raw), ("extimu ps1.time", &time_file(times))]);
    let neon = [vec![packet.len() as u8, 0], packet].concat();
    assert_eq!(with(&neon, &[DATE]).unwrap().rows, [row(DATE, &TEN)]);
    assert_eq!(with(&floats(1..=6), &[DATE - 5, DATE]).unwrap().rows, [row(DATE, &TEN[..6])]);
    assert!(with(&neon[1..], &[DATE]).unwrap_err().to_string().contains("damaged"));
}

#[test]
fn glasses_3_gives_each_sensor_its_own_rows() {
    let lines = br#"{"type":"imu","timestamp":0.25,"data":{"accelerometer":[1,2,3],"gyroscope":[4,5,6]}}
{"type":"imu","timestamp":0.5,"data":{"magnetometer":[7,8,9]}}
"#;
    let read = read_bytes(lines, &channels(&["gyro_y", "mag_z"])).unwrap();
    assert_eq!(read.rows, [(250_000_000, vec![Some(5.0), None]), (500_000_000, vec![None, Some(9.0)])]);
    let gaze = br#"{"type":"gaze","timestamp":0,"data":{}}"#;
    assert!(fault(gaze, &SignalSettings::default()).contains("imudata.gz"));
}

#[test]
fn the_real_imu_from_pupil_cloud() {
    let Some(path) = real("signals/pupil_invisible_imu.csv") else { return };
    let read = read(&path, &SignalSettings::default()).unwrap();
    assert_eq!((read.rows.len(), read.channels.len(), read.clock), (1000, 13, TimeBase::Tracker));
    assert_eq!(read.channels[0], "gyro x [deg/s]");
    let (time, values) = &read.rows[0];
    assert_eq!(*time, 1_650_316_510_458_603_895);
    assert_eq!([values[0], values[7], values[8]], [Some(5.182927), Some(89.59855247995415), None]);
}

#[test]
fn the_real_imu_of_glasses_2() {
    let Some(path) = real("gaze/tobii_glasses2") else { return };
    let read = read(&path, &SignalSettings::default()).unwrap();
    assert_eq!((read.rows.len(), read.dropped), (2966 + 2685, vec![]));
    assert_eq!(
        read.rows[0],
        (484_710_855_000, vec![Some(-0.039), Some(-10.146), Some(0.84), None, None, None])
    );
}

#[test]
fn a_real_xdf_stream() {
    let Some(path) = real("gaze/xdf/minimal.xdf") else { return };
    let read = read(&path, &SignalSettings::default()).unwrap();
    assert_eq!(read.channels, ["ch1", "ch2", "ch3"]);
    assert_eq!((read.rows.len(), &read.rows[0]), (9, &row(5_000_000_000, &[192.0, 255.0, 238.0])));
}
