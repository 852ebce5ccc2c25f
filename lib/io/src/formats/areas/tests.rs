use super::*;

fn parse(areas: &str) -> Result<Areas> {
    read::parse(Path::new("a.yaml"), &format!("version: 1\nsize: [100, 50]\nareas:\n{areas}"))
}

fn name_at(areas: &Areas, millis: i64, [x, y]: [f64; 2]) -> Option<&str> {
    areas.name_at(Time::from_millis(millis), [x / 100.0, y / 50.0]).map(|name| &**name)
}

#[test]
fn neighbours_share_no_pixel_and_leave_none_out() {
    let strip = |x| format!("- {{ name: '{x}', rectangle: {{ at: [{x}, 0], size: [1, 50] }} }}\n");
    let areas = parse(&String::from_iter((0..100).map(strip))).unwrap();
    for x in 0..100 {
        assert_eq!(name_at(&areas, 0, [x.into(), 0.0]), Some(&*x.to_string()));
    }
}

#[test]
fn an_area_lasts_from_its_first_key_frame_to_its_last_unless_it_says_otherwise() {
    let key_frames = "key_frames: [{ time: 1s, ellipse: { centre: [10, 10], size: [4, 4] } },
                      { time: 2s, ellipse: { centre: [90, 10], size: [4, 4] } }]";
    let places = [(999, 10.0), (1000, 10.0), (1250, 30.0), (2000, 90.0), (2001, 90.0), (3000, 90.0)];
    let is_there = |keys: &str| {
        let areas = parse(&format!("- {{ name: a, {keys} {key_frames} }}")).unwrap();
        places.map(|(millis, x)| name_at(&areas, millis, [x, 10.0]).is_some())
    };
    assert_eq!(is_there(""), [false, true, true, true, false, false]);
    assert_eq!(is_there("from: 0s, until: 3s,"), [true, true, true, true, true, false]);
}

#[test]
fn outlines_on_the_screen_are_given_in_fractions_of_the_video() {
    let text = "- { name: a, polygon: [[20, 10], [60, 10], [0, 30]] }
video_on_screen: { at: [20, 10], size: [40, 40] }";
    let outlines = Vec::from_iter(parse(text).unwrap().outlines_at(Time::ZERO).map(|(_, points)| points));
    assert_eq!(outlines, [[[0.0, 0.0], [1.0, 0.0], [-0.5, 0.5]]]);
}
