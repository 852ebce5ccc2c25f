//! How a node takes new values of its keys while it runs.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

use super::definition::Operator;
use super::setup::Setup;

pub(crate) type Prepared = Box<dyn Any + Send>;

#[derive(Default)]
pub(crate) struct Schedule {
    /// The latest time that the node has asked about. No change can come at or before it.
    pub reached: Option<Time>,
    /// In order of time.
    pub waiting: VecDeque<(Time, Prepared)>,
}

/// The values that `SetParams` has for a node, from [`Setup::changing`]. The default one never has any.
pub struct Changing<T>(Arc<Mutex<Schedule>>, PhantomData<fn() -> T>);

impl<T> Default for Changing<T> {
    fn default() -> Self {
        Self(Arc::default(), PhantomData)
    }
}

impl<T: 'static> Changing<T> {
    /// The new value that holds for a message that starts at `time`, if there is one since the last call.
    /// Call it for every message, so that no change can be put before one that has been handled.
    pub fn due(&self, time: Time) -> Option<T> {
        let mut schedule = lock(&self.0);
        schedule.reached = schedule.reached.max(Some(time));
        let due = std::iter::from_fn(|| schedule.waiting.pop_front_if(|(from, _)| *from <= time));
        let (_, value) = due.last()?;
        Some(*value.downcast().expect("its own `prepare` made it"))
    }
}

type Prepare = dyn Fn(&dyn Any) -> Result<Prepared> + Send + Sync;

/// The run's end of a [`Changing`].
pub(crate) struct Receiver {
    pub keys: &'static [&'static str],
    /// It takes the operator, as it is configured with the new values.
    pub prepare: Box<Prepare>,
    pub schedule: Arc<Mutex<Schedule>>,
}

impl Setup<'_> {
    /// Lets clients change these `keys` while the node runs. `prepare` gets the operator with its new keys, and
    /// makes what the node needs of them. It may block, and its error refuses the change.
    pub fn changing<O: Operator, T: Send + 'static>(
        &mut self,
        keys: &'static [&'static str],
        prepare: impl Fn(&O) -> Result<T> + Send + Sync + 'static,
    ) -> Changing<T> {
        let changing = Changing::default();
        let prepare = move |operator: &dyn Any| {
            let operator = operator.downcast_ref().ok_or_else(|| Error::failed("it is another operator"))?;
            Ok(Box::new(prepare(operator)?) as Prepared)
        };
        self.receivers.push(Receiver { keys, prepare: Box::new(prepare), schedule: changing.0.clone() });
        changing
    }
}
