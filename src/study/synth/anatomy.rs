//! The four views, as ellipses in a space where the fetus spans about -1 to 1.
//!
//! The landmarks of a view are at least 0.4 apart, which at the usual size is over twice an attention map's
//! σ.

/// An ellipse of tissue, or only its rim.
pub struct Shape {
    pub centre: [f64; 2],
    pub radii: [f64; 2],
    /// The thickness of the rim as a share of the radii; 1 fills the ellipse.
    pub rim: f64,
    /// From 0 for fluid to 1 for bone.
    pub echo: f32,
    /// How much it swells with each heartbeat.
    pub pulse: f64,
    /// How many there are, and the step from one to the next.
    pub copies: (u32, [f64; 2]),
    /// Its name, if a sonographer would look at it.
    pub landmark: Option<&'static str>,
}

pub struct Anatomy {
    pub class: &'static str,
    /// Later ones cover earlier ones.
    pub shapes: &'static [Shape],
}

impl Anatomy {
    /// Each one's name, and where the eye lands on it.
    pub fn landmarks(&self) -> impl Iterator<Item = (&'static str, [f64; 2])> {
        self.shapes.iter().filter_map(|shape| Some((shape.landmark?, shape.target())))
    }
}

const fn solid(centre: [f64; 2], radii: [f64; 2], echo: f32) -> Shape {
    Shape { centre, radii, rim: 1.0, echo, pulse: 0.0, copies: (1, [0.0; 2]), landmark: None }
}

impl Shape {
    const fn named(self, landmark: &'static str) -> Self {
        Self { landmark: Some(landmark), ..self }
    }

    const fn rim(self, rim: f64) -> Self {
        Self { rim, ..self }
    }

    const fn beating(self, pulse: f64) -> Self {
        Self { pulse, ..self }
    }

    const fn repeated(self, count: u32, step: [f64; 2]) -> Self {
        Self { copies: (count, step), ..self }
    }

    fn target(&self) -> [f64; 2] {
        let along = f64::from(self.copies.0 - 1) / 2.0;
        let lift = if self.rim < 1.0 { self.radii[1] * (1.0 - self.rim / 2.0) } else { 0.0 };
        [self.centre[0] + along * self.copies.1[0], self.centre[1] + along * self.copies.1[1] - lift]
    }
}

const FLUID: Shape = solid([0.0, -0.05], [1.35, 1.1], 0.04);

pub const VIEWS: [Anatomy; 4] = [
    Anatomy {
        class: "head",
        shapes: &[
            FLUID,
            solid([0.0, 0.0], [1.0, 0.78], 0.24),
            solid([0.0, 0.0], [1.0, 0.78], 1.0).rim(0.1).named("skull"),
            solid([-0.05, 0.0], [0.8, 0.025], 0.8).named("midline"),
            solid([-0.5, 0.0], [0.12, 0.08], 0.03).named("cavum"),
            solid([0.2, 0.36], [0.3, 0.11], 0.04).named("ventricle"),
            solid([0.1, 0.36], [0.15, 0.07], 0.7),
            solid([0.6, -0.14], [0.15, 0.16], 0.55).repeated(2, [0.0, 0.28]).named("cerebellum"),
        ],
    },
    Anatomy {
        class: "abdomen",
        shapes: &[
            FLUID,
            solid([0.0, 0.0], [0.9, 0.85], 0.42),
            solid([0.0, 0.0], [0.9, 0.85], 0.75).rim(0.07).named("abdominal wall"),
            solid([0.05, 0.38], [0.27, 0.18], 0.03).named("stomach"),
            solid([-0.35, -0.08], [0.22, 0.05], 0.05).named("umbilical vein"),
            solid([0.62, -0.07], [0.07, 0.06], 1.0).repeated(2, [0.0, 0.16]),
            solid([0.4, -0.05], [0.06, 0.06], 0.04).beating(0.1).named("aorta"),
            solid([0.42, -0.58], [0.24, 0.04], 0.95).named("rib"),
        ],
    },
    Anatomy {
        class: "heart",
        shapes: &[
            FLUID,
            solid([0.0, 0.0], [0.95, 0.88], 0.48),
            solid([0.0, 0.0], [0.95, 0.88], 0.8).rim(0.06),
            solid([-0.05, -0.05], [0.5, 0.58], 0.66).beating(0.03),
            solid([-0.26, -0.24], [0.15, 0.27], 0.04).beating(0.2).named("left ventricle"),
            solid([0.16, -0.22], [0.15, 0.2], 0.04).beating(0.2).named("right ventricle"),
            solid([-0.24, 0.26], [0.15, 0.15], 0.05).beating(-0.15).repeated(2, [0.37, 0.0]).named("atria"),
            solid([-0.05, -0.22], [0.03, 0.3], 0.85),
            solid([0.0, 0.73], [0.09, 0.07], 1.0),
        ],
    },
    Anatomy {
        class: "spine",
        shapes: &[
            FLUID,
            solid([0.0, 0.15], [1.3, 0.68], 0.36),
            solid([0.0, 0.15], [1.3, 0.68], 0.75).rim(0.06).named("skin"),
            solid([-0.9, -0.1], [0.045, 0.04], 1.0).repeated(13, [0.14, 0.008]).named("vertebrae"),
            solid([-0.9, 0.12], [0.05, 0.05], 0.95).repeated(13, [0.14, 0.002]),
            solid([0.98, 0.1], [0.1, 0.05], 0.95).named("sacrum"),
            solid([-0.7, 0.45], [0.03, 0.12], 0.8).repeated(4, [0.17, 0.0]).named("ribs"),
        ],
    },
];

#[test]
fn landmarks_are_apart() {
    for view in &VIEWS {
        for (index, (name, [x, y])) in view.landmarks().enumerate() {
            let near = view.landmarks().take(index).find(|(_, at)| (at[0] - x).hypot(at[1] - y) < 0.4);
            assert_eq!(near, None, "{name}");
        }
    }
}
