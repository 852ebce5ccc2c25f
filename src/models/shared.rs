//! Lets the runs of one process take turns with one loaded copy of a model.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::package::Package;
use crate::compute::Device;
use crate::error::Result;
use crate::sync::lock;

/// Each model's place has a lock of its own, so that loading one holds up only those who want the same.
type Place = Arc<Mutex<Option<Weak<dyn Any + Send + Sync>>>>;

static PLACES: Mutex<BTreeMap<String, Place>> = Mutex::new(BTreeMap::new());

/// The model is unloaded with the last of these.
pub struct Shared<T>(Arc<Mutex<T>>);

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
        let place = lock(&PLACES).entry(key).or_default().clone();
        let mut place = lock(&place);
        if let Some(model) = place.as_ref().and_then(|model| model.upgrade()?.downcast().ok()) {
            return Ok(Self(model));
        }
        let model = Arc::new(Mutex::new(load()?));
        *place = Some(Arc::downgrade(&model) as Weak<_>);
        Ok(Self(model))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.0)
    }
}

pub fn loaded() -> usize {
    let is_loaded = |place: &&Place| {
        place.try_lock().is_ok_and(|model| model.as_ref().is_some_and(|model| model.strong_count() > 0))
    };
    lock(&PLACES).values().filter(is_loaded).count()
}
