//! The trait of operators, and the form in which graphs hold them.

use std::any::Any;
use std::sync::Arc;

use scanpath_engine::config::Keys;
use scanpath_engine::engine::Behaviour;
use scanpath_engine::error::Result;
use scanpath_engine::graph::{self, OpKind};

use super::declaration::Declaration;
use super::setup::Setup;

/// What a graph can name in `op`. A value of the type holds one node's keys.
pub trait Operator: Sized + Send + Sync + 'static {
    /// What graphs call it.
    const NAME: &'static str;
    /// What `scanpath ops` says of it.
    const ABOUT: &'static str;

    /// Reads a node's keys, and rejects whatever is sure to fail. `check` calls it too, so it opens nothing.
    fn configure(keys: &mut Keys) -> (Self, Declaration);

    /// Opens the files and models that the node needs for one run. It may block.
    fn open(&self, setup: &mut Setup) -> Result<Behaviour>;
}

type Open = dyn Fn(&mut Setup) -> Result<Behaviour> + Send + Sync;

/// An operator with its keys read.
pub struct Configured {
    pub declaration: Declaration,
    pub open: Box<Open>,
    pub operator: Arc<dyn Any + Send + Sync>,
}

pub type Graph = graph::Graph<Configured>;
pub type Node = graph::Node<Configured>;

/// An operator, ready for [`main_with`](crate::main_with).
pub struct Definition(pub(crate) OpKind<Configured>);

impl Definition {
    /// Makes the definition of the operator `T`.
    pub fn typed<T: Operator>() -> Self {
        let configure = |keys: &mut Keys| {
            let (operator, declaration) = T::configure(keys);
            let operator = Arc::new(operator);
            let own = operator.clone();
            let open = Box::new(move |setup: &mut Setup| own.open(setup));
            (declaration.ports.clone(), Configured { declaration, open, operator })
        };
        Self(OpKind { name: T::NAME, about: T::ABOUT, configure })
    }
}
