use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::data::Time;
use crate::notices::Notices;

/// Whether each stamp is kept, and the codes of the warnings.
fn judged(millis: &[i64], rules: Rules) -> (Vec<bool>, Vec<String>) {
    let mut judge = Judge::new("test", rules);
    let mut stamps = millis.iter();
    let mut source = || Ok(stamps.next().map(|&millis| (Time::from_millis(millis), ())));
    let notices = Notices::default();
    let said = notices.summed();
    let verdicts = std::iter::from_fn(|| judge.next(&mut source).unwrap());
    let kept =
        notices.reporter(None).during(|| verdicts.map(|(.., verdict)| verdict == Verdict::Kept).collect());
    (kept, said.take().into_iter().map(|notice| notice.code.into()).collect())
}

fn steady(from: i64, to: i64) -> Vec<i64> {
    (from..to).step_by(10).collect()
}

/// Moves up to `longest` stamps, alone or in bursts, by anything from `least` milliseconds to days.
fn corrupt(stamps: &mut [i64], random: &mut ChaCha8Rng, least: f64, longest: usize) -> Vec<bool> {
    let mut is_wrong = vec![false; stamps.len()];
    let stretch = stamps.len() / 3;
    for third in 0..3 {
        let length = if random.random() { 1 } else { random.random_range(2..=longest) };
        let start = third * stretch + random.random_range(0..=stretch - length);
        let is_one_step = random.random::<bool>();
        let mut shift = || {
            let size = least * (3e8 / least).powf(random.random());
            (if random.random() { size } else { -size }) as i64
        };
        let common = shift();
        for index in start..start + length {
            stamps[index] += if is_one_step { common } else { shift() };
            is_wrong[index] = true;
        }
    }
    is_wrong
}

#[test]
fn k_wrong_stamps_cost_at_most_k_samples() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (rules, step, longest) in
        [(Rules::SAMPLES, 5, 60), (Rules::FRAME_TIMES, 33, 60), (Rules::MEDIA, 40, 10)]
    {
        for round in 0..300 {
            let mut stamps =
                Vec::from_iter((0..1200_i64).map(|index| index * step + random.random_range(0..2)));
            let is_wrong = corrupt(&mut stamps, &mut random, 1.0, longest);
            let lost = judged(&stamps, rules).0.iter().filter(|&&is_kept| !is_kept).count();
            let wrong = is_wrong.iter().filter(|&&is_wrong| is_wrong).count();
            assert!(lost <= wrong, "round {round} at {step} ms: {wrong} wrong, {lost} lost");
        }
    }
}

#[test]
fn stamps_that_are_far_off_are_the_ones_dropped_even_at_the_ends() {
    for rules in [Rules::SAMPLES, Rules::FRAME_TIMES] {
        for (length, shift) in [(1, 5000), (1, -5000), (3, 86_400_000), (40, 200_000_000), (40, -1_000_000)] {
            for start in [0, 1, 10, 250, 490 - length, 499 - length, 500 - length] {
                let mut stamps = steady(0, 5000);
                let wrong = start..start + length;
                stamps[wrong.clone()].iter_mut().for_each(|stamp| *stamp += shift);
                let is_a_reset = length > 3 && shift < 0 && wrong.end == 500;
                let expected = Vec::from_iter((0..500).map(|index| is_a_reset || !wrong.contains(&index)));
                assert_eq!(judged(&stamps, rules).0, expected, "{length} from {start} by {shift}");
            }
        }
    }
}

#[test]
fn gaps_sparse_samples_and_stamps_that_catch_up_are_kept() {
    let sparse = [steady(0, 300), vec![5000, 9000, 20_000], steady(60_000, 60_300)].concat();
    let rushed = [steady(0, 300), (400..410).collect(), steady(410, 900)].concat();
    for (stamps, rules) in [(&sparse, Rules::SAMPLES), (&sparse, Rules::MEDIA), (&rushed, Rules::FRAME_TIMES)]
    {
        assert_eq!(judged(stamps, rules), (vec![true; stamps.len()], vec![]));
    }
}

#[test]
fn a_lasting_step_is_reported_and_costs_no_sample() {
    let ahead = [steady(0, 9000), steady(3_600_000, 3_609_000)].concat();
    assert_eq!(judged(&ahead, Rules::SAMPLES), (vec![true; 1800], vec!["clock-step".into()]));
    for rules in [Rules::SAMPLES, Rules::FRAME_TIMES, Rules::MEDIA] {
        for (start, again) in [(0, 0), (10_000, 0), (86_400_000, 5), (0, 300)] {
            let back = [steady(start, start + 1000), steady(again, again + 5000)].concat();
            assert_eq!(
                judged(&back, rules),
                (vec![true; 600], vec!["clock-reset".into()]),
                "{start} {again}"
            );
        }
    }
}

/// How far each sample is placed from its true time, in milliseconds.
fn live_errors(samples: impl IntoIterator<Item = (i64, i64, i64)>) -> Vec<i64> {
    let mut judge = LiveJudge::default();
    let place = |(truth, stamp, arrival): (i64, i64, i64)| {
        (judge.place(Time::from_millis(stamp), Time::from_millis(arrival)).millis() - truth).abs()
    };
    Notices::default().reporter(None).during(|| samples.into_iter().map(place).collect())
}

#[test]
fn k_wrong_live_stamps_misplace_at_most_k_samples() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for round in 0..300 {
        let mut stamps = Vec::from_iter((0..1200).map(|index| 500_000 + index * 20));
        let is_wrong = corrupt(&mut stamps, &mut random, 150.0, 60);
        let delayed =
            |(index, stamp): (i64, i64)| (index * 20, stamp, index * 20 + random.random_range(0..10));
        let errors = live_errors((0..).zip(stamps).map(delayed));
        let harmed = errors.iter().zip(is_wrong).filter(|&(&error, is_wrong)| error > 10 && !is_wrong);
        assert_eq!(harmed.count(), 0, "round {round}");
    }
}

#[test]
fn a_live_clock_is_followed_through_steps_and_drift_but_not_through_a_stall() {
    let times = || (0..1000).map(|index| index * 20);
    for step in [-400_000, -2000, -300, 300, 400_000] {
        let errors = live_errors(times().map(|time| (time, time + if time < 4000 { 0 } else { step }, time)));
        assert!(errors.iter().filter(|&&error| error > 0).count() < 10, "{step}");
    }
    let paused = live_errors(
        times().map(|time| if time < 4000 { (time, time, time) } else { (time + 3000, time, time + 3000) }),
    );
    assert_eq!(paused[310..], [0; 690]);
    let stalled =
        times().map(|time| (time, time, if (4000..12_000).contains(&time) { 12_000 } else { time }));
    assert_eq!(live_errors(stalled), [0; 1000]);
    let drifting = (0..3600).map(|second| (second * 1000, second * 9998 / 10, second * 1000));
    assert!(live_errors(drifting).into_iter().max() <= Some(5));
}
