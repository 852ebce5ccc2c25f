//! Groups pieces of speech by their voices.

use super::listener::Piece;

/// Two groups are one speaker if the mean cosine between their voices is above this.
const SAME: f32 = 0.625;
/// A speaker is founded on at least this many pieces.
const FEWEST: usize = 4;
const ROUNDS: usize = 20;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The mean of some voices.
#[derive(Default)]
struct Mean {
    values: Vec<f32>,
    count: usize,
}

impl Mean {
    fn of(voices: &[&[f32]]) -> Self {
        let mut mean = Self::default();
        mean.add(voices);
        mean
    }

    fn add(&mut self, voices: &[&[f32]]) {
        for voice in voices {
            self.count += 1;
            self.values.resize(voice.len(), 0.0);
            self.values
                .iter_mut()
                .zip(*voice)
                .for_each(|(mean, new)| *mean += (new - *mean) / self.count as f32);
        }
    }

    fn cosine(&self, voice: &[f32]) -> f32 {
        dot(&self.values, voice) / dot(&self.values, &self.values).sqrt().max(1e-12)
    }
}

/// Splits `voices` across the direction in which they differ most, and refines that as k-means does.
fn halves<'a>(voices: &[&'a [f32]]) -> [Vec<&'a [f32]>; 2] {
    let mean = Mean::of(voices).values;
    let along = |voice: &[f32], direction: &[f32]| dot(voice, direction) - dot(&mean, direction);
    let mut direction = voices[0].to_vec();
    for _ in 0..ROUNDS {
        let mut next = vec![0.0; mean.len()];
        for voice in voices {
            let weight = along(voice, &direction);
            next.iter_mut().zip(*voice).for_each(|(sum, value)| *sum += weight * value);
        }
        let length = dot(&next, &next).sqrt().max(1e-12);
        direction = next.iter().map(|value| value / length).collect();
    }
    let split = |is_first: &dyn Fn(&[f32]) -> bool| -> [Vec<&'a [f32]>; 2] {
        voices.iter().copied().partition(|voice| is_first(voice)).into()
    };
    (0..ROUNDS).fold(split(&|voice| along(voice, &direction) > 0.0), |halves, _| {
        let [first, second] = halves.map(|half| Mean::of(&half));
        split(&|voice| first.cosine(voice) > second.cosine(voice))
    })
}

/// At most `most` groups of `voices`, the largest first.
fn divide(voices: Vec<&[f32]>, most: usize) -> Vec<Vec<&[f32]>> {
    let mut open = std::collections::VecDeque::from([voices]);
    let mut done = Vec::new();
    while let Some(group) = open.pop_front() {
        let parts = halves(&group);
        let [first, second] = parts.each_ref().map(|part| Mean::of(part));
        let differ = first.count.min(second.count) >= FEWEST && dot(&first.values, &second.values) < SAME;
        if differ && open.len() + done.len() + 2 <= most { open.extend(parts) } else { done.push(group) }
    }
    done.sort_by_key(|group| std::cmp::Reverse(group.len()));
    done
}

/// The speakers so far.
pub struct Groups {
    most: usize,
    known: Vec<Mean>,
    /// Places in `known`, in the order in which they first spoke.
    order: Vec<usize>,
}

impl Groups {
    pub fn new(most: usize) -> Self {
        Self { most, known: Vec::new(), order: Vec::new() }
    }

    /// The speaker of each piece, from 1.
    pub fn assign(&mut self, pieces: &[Piece]) -> Vec<usize> {
        let has_none = self.known.is_empty() && pieces.iter().all(|piece| !piece.is_clear);
        let clear = Vec::from_iter(
            pieces.iter().filter(|piece| piece.is_clear || has_none).map(|piece| &*piece.voice),
        );
        let earlier = self.known.len();
        let groups = if clear.is_empty() { Vec::new() } else { divide(clear, self.most) };
        for group in groups {
            let mean = Mean::of(&group);
            let likeness = |known: &Mean| dot(&known.values, &mean.values);
            let is_full = self.known.len() == self.most;
            let nearest = self.known[..earlier].iter_mut();
            match nearest.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
                Some(known) if likeness(known) > SAME => known.add(&group),
                Some(_) if is_full || group.len() < FEWEST => {}
                _ => self.known.push(mean),
            }
        }
        let number = |piece: &Piece| {
            let cosine = |index: &usize| self.known[*index].cosine(&piece.voice);
            let nearest = (0..self.known.len()).max_by(|a, b| cosine(a).total_cmp(&cosine(b))).unwrap_or(0);
            1 + self.order.iter().position(|&index| index == nearest).unwrap_or_else(|| {
                self.order.push(nearest);
                self.order.len() - 1
            })
        };
        pieces.iter().map(number).collect()
    }
}

#[test]
fn a_speaker_keeps_a_number_from_block_to_block() {
    let block = |speakers: &[usize]| {
        let piece = |(index, &speaker): (usize, &usize)| {
            let mut voice = vec![0.0; 8];
            (voice[speaker], voice[3 + index % 5]) = (0.95, 0.3);
            Piece { span: Default::default(), voice, is_clear: true }
        };
        Vec::from_iter(speakers.iter().flat_map(|speaker| [speaker; 5]).enumerate().map(piece))
    };
    let numbers = |most| {
        let mut groups = Groups::new(most);
        let mut numbers = [groups.assign(&block(&[2, 0, 0])), groups.assign(&block(&[1, 2, 0]))].concat();
        numbers.dedup();
        numbers
    };
    assert_eq!(numbers(8), [1, 2, 3, 1, 2]);
    assert_eq!(numbers(1), [1]);
}
