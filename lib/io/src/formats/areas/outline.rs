//! The geometry of one area at one time.

use std::f64::consts::{PI, TAU};

/// An ellipse is drawn as a polygon of this many sides.
const SIDES: u32 = 64;

#[derive(Clone)]
pub enum Outline {
    Polygon(Vec<[f64; 2]>),
    Ellipse { centre: [f64; 2], radii: [f64; 2] },
}

fn edges(points: &[[f64; 2]]) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    points.iter().copied().zip(points.iter().copied().cycle().skip(1))
}

impl Outline {
    pub fn rectangle([left, top]: [f64; 2], [width, height]: [f64; 2]) -> Self {
        let (right, bottom) = (left + width, top + height);
        Self::Polygon(vec![[left, top], [right, top], [right, bottom], [left, bottom]])
    }

    /// The same outline, scaled by `zoom` and then moved by `shift`.
    pub fn moved(&self, zoom: [f64; 2], shift: [f64; 2]) -> Self {
        let place = |point: &[f64; 2]| [0, 1].map(|axis| point[axis] * zoom[axis] + shift[axis]);
        match self {
            Self::Polygon(points) => Self::Polygon(points.iter().map(place).collect()),
            Self::Ellipse { centre, radii } => {
                Self::Ellipse { centre: place(centre), radii: [0, 1].map(|axis| radii[axis] * zoom[axis]) }
            }
        }
    }

    /// Whether each of its points has one of `other` to move to.
    pub fn can_become(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Polygon(from), Self::Polygon(to)) => from.len() == to.len(),
            (Self::Ellipse { .. }, Self::Ellipse { .. }) => true,
            _ => false,
        }
    }

    /// The outline that is `share` of the way to `other`, which it [can become](Self::can_become).
    pub fn towards(&self, other: &Self, share: f64) -> Self {
        let mix = |from: &[f64; 2], to: &[f64; 2]| [0, 1].map(|i| from[i] + (to[i] - from[i]) * share);
        match (self, other) {
            (Self::Polygon(from), Self::Polygon(to)) => {
                Self::Polygon(from.iter().zip(to).map(|(from, to)| mix(from, to)).collect())
            }
            (Self::Ellipse { centre, radii }, Self::Ellipse { centre: to_centre, radii: to_radii }) => {
                Self::Ellipse { centre: mix(centre, to_centre), radii: mix(radii, to_radii) }
            }
            _ => unreachable!("the reader refuses key frames of different shapes"),
        }
    }

    /// A polygon has its left and top edges but not its right and bottom ones, so neighbours share no point.
    pub fn contains(&self, [x, y]: [f64; 2]) -> bool {
        match self {
            Self::Polygon(points) => {
                let is_crossed = |&([ax, ay], [bx, by]): &([f64; 2], [f64; 2])| {
                    (ay > y) != (by > y) && x < ax + (bx - ax) * (y - ay) / (by - ay)
                };
                edges(points).filter(is_crossed).count() % 2 == 1
            }
            Self::Ellipse { centre, radii } => {
                ((x - centre[0]) / radii[0]).hypot((y - centre[1]) / radii[1]) <= 1.0
            }
        }
    }

    pub fn area(&self) -> f64 {
        match self {
            Self::Polygon(points) => {
                edges(points).map(|([ax, ay], [bx, by])| ax * by - bx * ay).sum::<f64>().abs() / 2.0
            }
            Self::Ellipse { radii, .. } => PI * radii[0] * radii[1],
        }
    }

    pub fn polygon(&self) -> Vec<[f64; 2]> {
        match self {
            Self::Polygon(points) => points.clone(),
            Self::Ellipse { centre, radii } => {
                let turns = (0..SIDES).map(|side| (TAU * f64::from(side) / f64::from(SIDES)).sin_cos());
                turns.map(|(sin, cos)| [centre[0] + radii[0] * cos, centre[1] + radii[1] * sin]).collect()
            }
        }
    }
}
