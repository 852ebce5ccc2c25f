//! Lets the runs of one process take turns with one loaded copy of a model.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak, mpsc};

use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;

use super::Package;
use crate::compute::Device;

/// Each model has its own lock, so that loading one holds up only the runs that want that model.
type Slot = Arc<Mutex<Option<Weak<dyn Any + Send + Sync>>>>;

static SLOTS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());

/// Jobs with the same key may be run as one batch. They must have the same type.
#[derive(Clone, Copy, PartialEq)]
pub struct BatchKey(u64);

impl BatchKey {
    /// For a model that has one kind of job.
    pub const OF_ALL_RUNS: Self = Self(0);

    /// A key that no other job has.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A handle to a loaded model, which is unloaded when the last handle is dropped.
pub struct Shared<T>(Arc<Loaded<T>>);

struct Loaded<T> {
    model: Mutex<T>,
    /// The jobs that wait for the model in [`Shared::run_batched`].
    waiting: Mutex<Vec<(BatchKey, Box<dyn Any + Send>)>>,
}

impl<T: Send + 'static> Shared<T> {
    /// The copy that another node has of `package` with these `settings`, or else what `load` gives.
    pub fn get(
        package: &Package,
        settings: impl Debug,
        device: &Device,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Self> {
        let key =
            format!("{} {} {settings:?} {:?}", std::any::type_name::<T>(), package.identity(), device.gpu);
        let slot = lock(&SLOTS).entry(key).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(model) = slot.as_ref().and_then(|model| model.upgrade()?.downcast().ok()) {
            return Ok(Self(model));
        }
        let model = Arc::new(Loaded { model: Mutex::new(load()?), waiting: Mutex::default() });
        *slot = Some(Arc::downgrade(&model) as Weak<_>);
        Ok(Self(model))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.0.model)
    }

    /// Runs `job` and gives its answer. The thread that gets the model's lock runs all waiting jobs with the
    /// same `batch_key` in one call of `work`, so no job waits for a batch to fill.
    pub fn run_batched<J: Send + 'static, A: Send + 'static>(
        &self,
        batch_key: BatchKey,
        job: J,
        work: impl FnOnce(&mut T, &[J]) -> Result<Vec<A>>,
    ) -> Result<A> {
        let (sender, answer) = mpsc::channel::<Result<A>>();
        lock(&self.0.waiting).push((batch_key, Box::new((job, sender))));
        let mut model = self.lock();
        answer.try_recv().unwrap_or_else(|_| {
            let waiting =
                Vec::from_iter(lock(&self.0.waiting).extract_if(.., |(other, _)| *other == batch_key));
            let (jobs, senders): (Vec<J>, Vec<mpsc::Sender<Result<A>>>) =
                waiting.into_iter().map(|(_, job)| *job.downcast().expect("jobs have one type")).unzip();
            match work(&mut model, &jobs) {
                Ok(all) => {
                    senders.into_iter().zip(all).for_each(|(sender, made)| drop(sender.send(Ok(made))))
                }
                Err(error) => senders.into_iter().for_each(|sender| drop(sender.send(Err(error.clone())))),
            }
            answer.recv().expect("`work` answers every job")
        })
    }
}

pub fn loaded() -> usize {
    let is_loaded = |slot: &&Slot| {
        slot.try_lock().is_ok_and(|model| model.as_ref().is_some_and(|model| model.strong_count() > 0))
    };
    lock(&SLOTS).values().filter(is_loaded).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_wait_are_done_in_one_batch_and_each_gets_its_own_answer() {
        let shared = &Shared(Arc::new(Loaded { model: Mutex::new(Vec::new()), waiting: Mutex::default() }));
        let double = |sizes: &mut Vec<usize>, jobs: &[u32]| {
            sizes.push(jobs.len());
            Ok(jobs.iter().map(|job| 2 * job).collect())
        };
        std::thread::scope(|scope| {
            let _busy = shared.lock();
            let usual = BatchKey::unique();
            let other = BatchKey::unique();
            for (batch_key, job) in [(usual, 0), (usual, 1), (other, 2), (usual, 3)] {
                scope.spawn(move || assert_eq!(shared.run_batched(batch_key, job, double).unwrap(), 2 * job));
            }
            while lock(&shared.0.waiting).len() < 4 {
                std::thread::yield_now();
            }
        });
        assert!([[1, 3], [3, 1]].map(Vec::from).contains(&shared.lock()));
    }
}
