//! Fits a homography to pairs of places, many of which may be wrong (RANSAC).

use nalgebra::{Matrix3, SMatrix, SVector};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::warp::{Place, project};

const MOST_TRIES: usize = 4000;

/// A place in the reference picture, and where it seems to be in the frame.
pub type Pair = [Place; 2];

/// The homography that most `pairs` agree with to within `tolerance` pixels, and how many do.
pub fn consensus(pairs: &[Pair], tolerance: f64) -> Option<(Matrix3<f64>, usize)> {
    let agreeing = |homography: Matrix3<f64>| {
        pairs.iter().copied().filter(move |&[from, [x, y]]| {
            project(&homography, from)
                .is_some_and(|[u, v]| (u - x) * (u - x) + (v - y) * (v - y) < tolerance * tolerance)
        })
    };
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut best = None;
    let mut tries = MOST_TRIES;
    if pairs.len() < 4 {
        return None;
    }
    for tried in 0..MOST_TRIES {
        if tried >= tries {
            break;
        }
        let four: [Pair; 4] = std::array::from_fn(|_| pairs[random.random_range(0..pairs.len())]);
        if !keeps_orientation(&four) {
            continue;
        }
        let Some(mut homography) = least_squares(&four) else {
            continue;
        };
        if agreeing(homography).count() <= best.map_or(4, |(_, count)| count * 3 / 4) {
            continue;
        }
        for _ in 0..3 {
            homography = least_squares(&Vec::from_iter(agreeing(homography))).unwrap_or(homography);
        }
        let count = agreeing(homography).count();
        if best.is_none_or(|(_, most)| count > most) {
            best = Some((homography, count));
            // By then four right pairs have been drawn at least once, but for a chance of 1 in 1,000.
            tries = 10 + (7.0 / (count as f64 / pairs.len() as f64).powi(4)) as usize;
        }
    }
    best
}

/// Whether each three of the places go round the same way in both pictures, as they must on a plane.
fn keeps_orientation(four: &[Pair; 4]) -> bool {
    (0..4).all(|first| {
        let [before, after] = [0, 1].map(|side| {
            let [a, b, c] = [0, 1, 2].map(|step| four[(first + step) % 4][side]);
            (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        });
        before * after > 0.0
    })
}

/// Moves one side's places to around 0 and to a spread of about 1, which keeps the equations well posed.
fn centring(pairs: &[Pair], side: usize) -> Matrix3<f64> {
    let mean = |value: &dyn Fn(Place) -> f64| {
        pairs.iter().map(|pair| value(pair[side])).sum::<f64>() / pairs.len() as f64
    };
    let (x, y) = (mean(&|place| place[0]), mean(&|place| place[1]));
    let scale = 1.0 / mean(&|place| (place[0] - x).abs() + (place[1] - y).abs());
    Matrix3::new(scale, 0.0, -scale * x, 0.0, scale, -scale * y, 0.0, 0.0, 1.0)
}

fn least_squares(pairs: &[Pair]) -> Option<Matrix3<f64>> {
    let before = centring(pairs, 0);
    let after = centring(pairs, 1);
    let mut products = SMatrix::<f64, 8, 8>::zeros();
    let mut targets = SVector::<f64, 8>::zeros();
    for &[from, to] in pairs {
        let [x, y] = project(&before, from)?;
        let [u, v] = project(&after, to)?;
        let across = [x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y];
        let down = [0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y];
        for (row, target) in [(SVector::from(across), u), (SVector::from(down), v)] {
            products += row * row.transpose();
            targets += row * target;
        }
    }
    let solved = products.cholesky()?.solve(&targets);
    let homography =
        after.try_inverse()? * Matrix3::from_row_iterator(solved.iter().copied().chain([1.0])) * before;
    homography.iter().all(|value| value.is_finite()).then_some(homography)
}
