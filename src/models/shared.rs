//! Lets the runs of one process take turns with one loaded copy of a model.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, Weak, mpsc};

use super::package::Package;
use crate::compute::Device;
use crate::error::Result;
use crate::sync::lock;

/// Each model has its own lock, so that loading one holds up only the runs that want that model.
type Slot = Arc<Mutex<Option<Weak<dyn Any + Send + Sync>>>>;

static SLOTS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());

/// The model is unloaded with the last of these.
pub struct Shared<T>(Arc<Loaded<T>>);

struct Loaded<T> {
    model: Mutex<T>,
    /// The jobs that wait for the model in [`Shared::run_batched`].
    waiting: Mutex<Vec<Box<dyn Any + Send>>>,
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

    /// The answer to `job`. Whoever gets the model does every waiting job in one call of `work`, so nobody
    /// waits for a batch to fill. A model has jobs of one type only.
    pub fn run_batched<J: Send + 'static, A: Send + 'static>(
        &self,
        job: J,
        work: impl FnOnce(&mut T, &[J]) -> Vec<A>,
    ) -> A {
        let (sender, answer) = mpsc::channel::<A>();
        lock(&self.0.waiting).push(Box::new((job, sender)));
        let mut model = self.lock();
        answer.try_recv().unwrap_or_else(|_| {
            let waiting = std::mem::take(&mut *lock(&self.0.waiting)).into_iter();
            let (jobs, senders): (Vec<J>, Vec<mpsc::Sender<A>>) =
                waiting.map(|job| *job.downcast().expect("jobs have one type")).unzip();
            for (sender, made) in senders.into_iter().zip(work(&mut model, &jobs)) {
                drop(sender.send(made));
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
            jobs.iter().map(|job| 2 * job).collect()
        };
        std::thread::scope(|scope| {
            let _busy = shared.lock();
            for job in 0..3 {
                scope.spawn(move || assert_eq!(shared.run_batched(job, double), 2 * job));
            }
            while lock(&shared.0.waiting).len() < 3 {
                std::thread::yield_now();
            }
        });
        assert_eq!(*shared.lock(), [3]);
    }
}
