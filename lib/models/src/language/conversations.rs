//! Several conversations with a language model, which share one cache of keys and values.
//!
//! Their tokens lie end to end, and the mask shows each token only those of its own conversation. So one pass
//! through the model takes all of them a step further, and what they have in common is read once.

use std::ops::Range;
use std::sync::Arc;

use ort::session::Session;
use ort::value::Tensor;
use scanpath_engine::error::{Error, Result};

use super::decoder::DecoderState;
use crate::runtime::{Runtime, about_the_gpu, failed};

#[derive(Clone, Default)]
struct Conversation {
    /// Where its tokens are in the cache.
    tokens: Vec<Range<usize>>,
    /// The log probability of each token to come next.
    next: Arc<[f64]>,
}

/// A batch of conversations. A clone continues independently, so one encoded picture serves many questions.
#[derive(Clone)]
pub struct Conversations {
    state: DecoderState,
    cached: usize,
    each: Vec<Conversation>,
}

impl Conversations {
    pub fn count(&self) -> usize {
        self.each.len()
    }

    pub fn next_in(&self, index: usize) -> &[f64] {
        &self.each[index].next
    }

    pub fn only(&self, index: usize) -> Self {
        Self { each: vec![self.each[index].clone()], ..self.clone() }
    }
}

/// What is added to the conversation `from`: embeddings of `width` values each.
pub struct Turn {
    pub from: usize,
    pub width: usize,
    pub embeddings: Vec<f32>,
}

/// How many turns go through the decoder at once.
const MOST_TURNS: usize = 32;

pub struct LanguageModel {
    runtime: Runtime,
    decoder: Session,
}

pub fn damaged() -> Error {
    Error::failed(format!("the model gives no finite scores; its package may be damaged{}", about_the_gpu()))
}

fn log_probabilities(logits: &[f32]) -> Result<Arc<[f64]>> {
    let best = logits.iter().copied().fold(f32::MIN, f32::max);
    let total = logits.iter().map(|&logit| f64::from(logit - best).exp()).sum::<f64>().ln();
    let each = logits.iter().map(|&logit| f64::from(logit - best) - total);
    total.is_finite().then(|| each.collect()).ok_or_else(damaged)
}

impl LanguageModel {
    pub fn new(runtime: Runtime, decoder: Session) -> Result<Self> {
        if decoder.inputs().iter().all(|input| input.name() != "rows") {
            let fault =
                "the package's decoder.onnx has no input `rows`; `scanpath models pull` makes one that has";
            return Err(Error::input(fault));
        }
        Ok(Self { runtime, decoder })
    }

    /// One conversation, in which nothing has been said.
    pub fn begin(&self) -> Result<Conversations> {
        let state = DecoderState::new(&self.decoder, Vec::new())?;
        Ok(Conversations { state, cached: 0, each: vec![Conversation::default()] })
    }

    /// One conversation for each of `turns`, none of which may be empty.
    pub fn take(&mut self, before: &Conversations, turns: &[Turn]) -> Result<Conversations> {
        let mut after = Conversations { each: Vec::new(), ..before.clone() };
        turns.chunks(MOST_TURNS).try_for_each(|turns| self.pass(before, turns, &mut after))?;
        Ok(after)
    }

    fn pass(&mut self, before: &Conversations, turns: &[Turn], after: &mut Conversations) -> Result<()> {
        let embeddings = Vec::from_iter(turns.iter().flat_map(|turn| &turn.embeddings).copied());
        let first = after.cached;
        let count = embeddings.len() / turns[0].width;
        let mut positions = vec![];
        let mut mask = vec![];
        let mut rows = vec![];
        let mut places = vec![];
        for Turn { from, width, embeddings } in turns {
            let mut tokens = before.each[*from].tokens.clone();
            let length = tokens.iter().map(Range::len).sum::<usize>();
            let mut seen = vec![f32::MIN; first + count];
            tokens.iter().for_each(|earlier| seen[earlier.clone()].fill(0.0));
            let new = after.cached..after.cached + embeddings.len() / width;
            for (position, place) in (length..).zip(new.clone()) {
                seen[place] = 0.0;
                mask.extend_from_slice(&seen);
                positions.push(position as f32);
            }
            rows.push((new.end - 1 - first) as i64);
            after.cached = new.end;
            tokens.push(new);
            places.push(tokens);
        }
        let tensor = |shape: &[usize], values: Vec<f32>| Tensor::from_array((shape, values)).map_err(failed);
        let inputs = [
            ("embeddings", tensor(&[count, turns[0].width], embeddings)?.into_dyn()),
            ("positions", tensor(&[count], positions)?.into_dyn()),
            ("mask", tensor(&[count, first + count], mask)?.into_dyn()),
            ("rows", Tensor::from_array(([rows.len()], rows)).map_err(failed)?.into_dyn()),
        ];
        let [logits] = after.state.step(&self.runtime, &mut self.decoder, &inputs, ["logits"])?;
        let each = Some(logits.len() / turns.len()).filter(|&each| each > 0).ok_or_else(damaged)?;
        for (tokens, logits) in places.into_iter().zip(logits.chunks(each)) {
            after.each.push(Conversation { tokens, next: log_probabilities(logits)? });
        }
        Ok(())
    }
}
