//! Reads the keys of one mapping. Asking for a key also declares it, so one function is the parser,
//! the list of known keys and the source of the reference page.

use std::path::PathBuf;
use std::time::Duration;

use super::{Data, Entry, FromValue, Place, Problems, Shape, Value, choice, nearest};
use crate::data::Rect;

#[derive(Debug, Clone)]
pub struct KeyDoc {
    pub name: String,
    pub default: Option<&'static str>,
    pub about: &'static str,
    pub shape: Shape,
    pub is_required: bool,
}

/// The keys of a node. Reading one also declares it, for `check`, `ops` and `schema`.
///
/// A value can be read as `String`, `PathBuf`, `bool`, `u32`, `f64`, `Duration`, `Time` or `Size`, or as a
/// `Vec` or an array of these. A fault is reported at its place in the graph, and reading goes on.
///
/// A key that is read as text or as a path is private: a graph that is stored with its results lacks it.
pub struct Keys<'a, 'p> {
    entries: &'a [Entry],
    /// Completes "unknown key `x` in ...".
    owner: String,
    /// Where a missing key is reported.
    place: Place,
    declared: Vec<KeyDoc>,
    /// The files and folders that the keys read so far have named.
    #[doc(hidden)]
    pub files: Vec<PathBuf>,
    /// The keys read so far whose values may hold names or paths.
    #[doc(hidden)]
    pub private: Vec<String>,
    #[doc(hidden)]
    pub problems: &'p mut Problems,
}

impl<'a, 'p> Keys<'a, 'p> {
    #[doc(hidden)]
    pub fn new(entries: &'a [Entry], owner: String, place: &Place, problems: &'p mut Problems) -> Self {
        Self {
            entries,
            owner,
            place: place.clone(),
            declared: Vec::new(),
            files: Vec::new(),
            private: Vec::new(),
            problems,
        }
    }

    /// The keys of `value`, unless it is not a mapping, which is reported with an `example` of one.
    #[doc(hidden)]
    pub fn of(value: &'a Value, owner: String, example: &str, problems: &'p mut Problems) -> Option<Self> {
        let fault = match &value.data {
            Data::Map(entries) => return Some(Self::new(entries, owner, &value.place, problems)),
            Data::Null => format!("{owner} is empty"),
            _ => format!("{owner} must be a mapping of keys to values"),
        };
        problems.add(value.place.problem(fault).help(format!("for example: {example}")));
        None
    }

    fn find(&self, name: &str) -> Option<&'a Value> {
        let entry = self.entries.iter().find(|entry| entry.key == name)?;
        (!matches!(entry.value.data, Data::Null)).then_some(&entry.value)
    }

    /// Whether the key is given.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Whether the node's `in` names a stream for the input `port`.
    pub fn has_input(&self, port: &str) -> bool {
        self.find("in")
            .and_then(Value::entries)
            .is_some_and(|ports| ports.iter().any(|entry| entry.key == port))
    }

    /// The value of `name` as it was written.
    #[doc(hidden)]
    pub fn raw(&mut self, name: &str, about: &'static str) -> Option<&'a Value> {
        self.declared.push(KeyDoc {
            name: name.to_owned(),
            default: None,
            about,
            shape: Shape::Mapping,
            is_required: false,
        });
        self.find(name)
    }

    /// The same for a value whose `shape` is no mapping.
    #[doc(hidden)]
    pub fn raw_shaped(&mut self, name: &str, shape: Shape, about: &'static str) -> Option<&'a Value> {
        let value = self.raw(name, about);
        self.latest().shape = shape;
        value
    }

    /// The value of `name`, if it is given. `about` goes into the reference.
    pub fn optional<T: FromValue>(&mut self, name: &str, about: &'static str) -> Option<T> {
        let value = self.raw_shaped(name, T::shape(), about);
        if value?.holds_remote() && !T::shape().is_harmless() {
            self.reject(
                name,
                "it could name a file, a pipeline or code, so clients cannot set it freely; \
                               give the parameter `choices`, or take away `remote`",
            );
            return None;
        }
        let value = T::from_value(value?).map_err(|fault| self.reject(name, &fault)).ok()?;
        if value.is_private() {
            self.private.push(name.to_owned());
        }
        self.files.extend(value.file().map(ToOwned::to_owned));
        Some(value)
    }

    fn latest(&mut self) -> &mut KeyDoc {
        self.declared.last_mut().expect("a key has just been declared")
    }

    /// The folder of the file in which the value of `name` was written, or else the current one.
    #[doc(hidden)]
    pub fn folder_of(&self, name: &str) -> PathBuf {
        self.find(name).map(|value| self.problems.folder_of(&value.place)).unwrap_or_default()
    }

    /// `None` only when a fault has been reported.
    pub fn required<T: FromValue>(&mut self, name: &str, about: &'static str) -> Option<T> {
        if !self.has(name) {
            self.problems
                .add(self.place.problem(format!("{} needs the key `{name}`", self.owner)).help(about));
        }
        let value = self.optional(name, about);
        self.latest().is_required = true;
        value
    }

    /// The value of `name`, or else `default`, which is YAML.
    pub fn or<T: FromValue>(&mut self, name: &str, default: &'static str, about: &'static str) -> T {
        let given = self.optional(name, about);
        self.latest().default = Some(default);
        given.unwrap_or_else(|| {
            let value = Value::parse("", default, &mut Problems::default()).expect("defaults are YAML");
            T::from_value(&value).expect("defaults are valid")
        })
    }

    /// The one of `options` that `name` names, or else the first.
    pub fn choice<T: Copy>(&mut self, name: &str, options: &[(&'static str, T)], about: &'static str) -> T {
        let value = self.raw_shaped(name, Shape::choice(options), about);
        self.latest().default = Some(options[0].0);
        let chosen =
            value.and_then(|value| choice(value, options).map_err(|fault| self.reject(name, &fault)).ok());
        chosen.unwrap_or(options[0].1)
    }

    /// A length of time of up to `most` seconds.
    #[doc(hidden)]
    pub fn duration_up_to(
        &mut self,
        most: u64,
        name: &str,
        default: &'static str,
        about: &'static str,
    ) -> Duration {
        let length = self.or(name, default, about);
        if length > Duration::from_secs(most) {
            self.reject(name, &format!("the limit is {most}s"));
        }
        length
    }

    /// Reads the nested mapping `name` with `read`.
    pub fn section<T>(
        &mut self,
        name: &str,
        example: &str,
        read: impl FnOnce(&mut Keys) -> Option<T>,
    ) -> Option<T> {
        let owner = format!("`{name}` of {}", self.owner);
        let mut ignored_problems = Problems::default();
        let given = self.raw(name, "").and_then(|value| Keys::of(value, owner, example, self.problems));
        // An absent section is read too, to declare its keys.
        let is_given = given.is_some();
        let mut keys =
            given.unwrap_or_else(|| Keys::new(&[], String::new(), &Place::default(), &mut ignored_problems));
        let result = read(&mut keys).filter(|_| is_given);
        self.files.append(&mut keys.files);
        if !keys.private.is_empty() {
            self.private.push(name.to_owned());
        }
        let nested =
            keys.finish().into_iter().map(|key| KeyDoc { name: format!("{name}.{}", key.name), ..key });
        self.declared.extend(nested);
        result
    }

    /// Reports that the value of `name` will not do.
    pub fn reject(&mut self, name: &str, fault: &str) {
        let place = self.find(name).map_or(&self.place, |value| &value.place);
        self.problems.add(place.problem(format!("bad `{name}` in {}: {fault}", self.owner)));
    }

    /// Reports a `fault` that is in no one key. It follows the owner's name, as in "has no shape".
    #[doc(hidden)]
    pub fn reject_all(&mut self, fault: &str, help: &str) {
        self.problems.add(self.place.problem(format!("{} {fault}", self.owner)).help(help));
    }

    /// Reads `version`, and says whether this build can read a file that has it.
    #[doc(hidden)]
    pub fn version(&mut self, newest: u32) -> bool {
        let version = self.required::<u32>("version", "begin the file with `version: 1`");
        let readable = version.is_none_or(|version| (1..=newest).contains(&version));
        if !readable {
            self.reject(
                "version",
                &format!("this scanpath reads versions 1 to {newest}; a later one needs an update"),
            );
        }
        readable
    }

    /// Reports the keys that nothing asked for, and gives those that something did.
    #[doc(hidden)]
    pub fn finish(self) -> Vec<KeyDoc> {
        let known = || self.declared.iter().map(|key| key.name.as_str()).filter(|name| !name.contains('.'));
        for entry in self.entries.iter().filter(|entry| known().all(|name| name != entry.key)) {
            let problem = entry.place.problem(format!("unknown key `{}` in {}", entry.key, self.owner));
            self.problems.add(problem.help(nearest(&entry.key, known())));
        }
        self.declared.into_iter().filter(|key| !key.about.is_empty()).collect()
    }
}

impl Rect {
    /// Reads the keys `at` and `size`.
    pub fn read(keys: &mut super::Keys) -> Option<Self> {
        let at =
            keys.required::<[u32; 2]>("at", "The region's top left corner, `[x, y]` in the frame's pixels.");
        let size = keys.required("size", "The region's size.");
        at.zip(size).map(|([x, y], size)| Self { x, y, size })
    }
}
