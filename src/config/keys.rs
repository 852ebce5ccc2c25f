//! Reads the keys of one mapping. Asking for a key also declares it, so one function is the parser,
//! the list of known keys and the source of the reference page.

use super::{Data, Entry, FromValue, Place, Problems, Value, nearest};

#[derive(Debug, Clone)]
pub struct KeyDoc {
    pub name: String,
    pub default: Option<&'static str>,
    pub about: &'static str,
}

pub struct Keys<'a, 'p> {
    entries: &'a [Entry],
    /// Completes "unknown key `x` in ...".
    owner: String,
    /// Where a missing key is reported.
    place: Place,
    declared: Vec<KeyDoc>,
    pub problems: &'p mut Problems,
}

impl<'a, 'p> Keys<'a, 'p> {
    pub fn new(entries: &'a [Entry], owner: String, place: &Place, problems: &'p mut Problems) -> Self {
        Self { entries, owner, place: place.clone(), declared: Vec::new(), problems }
    }

    /// The keys of `value`, unless it is not a mapping, which is reported with an `example` of one.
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

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The value of `name` as it was written.
    pub fn raw(&mut self, name: &str, about: &'static str) -> Option<&'a Value> {
        self.declared.push(KeyDoc { name: name.to_owned(), default: None, about });
        self.find(name)
    }

    pub fn optional<T: FromValue>(&mut self, name: &str, about: &'static str) -> Option<T> {
        let value = self.raw(name, about)?;
        T::from_value(value).map_err(|fault| self.reject(name, &fault)).ok()
    }

    /// `None` only when a fault has been reported.
    pub fn required<T: FromValue>(&mut self, name: &str, about: &'static str) -> Option<T> {
        if !self.has(name) {
            self.problems
                .add(self.place.problem(format!("{} needs the key `{name}`", self.owner)).help(about));
        }
        self.optional(name, about)
    }

    /// The value of `name`, or else `default`, which is YAML.
    pub fn or<T: FromValue>(&mut self, name: &str, default: &'static str, about: &'static str) -> T {
        let given = self.optional(name, about);
        self.declared.last_mut().expect("it has just been declared").default = Some(default);
        given.unwrap_or_else(|| {
            let value = Value::parse("", default, &mut Problems::default()).expect("defaults are YAML");
            T::from_value(&value).expect("defaults are valid")
        })
    }

    /// Reads the nested mapping `name` with `read`.
    pub fn section<T>(
        &mut self,
        name: &str,
        example: &str,
        read: impl FnOnce(&mut Keys) -> Option<T>,
    ) -> Option<T> {
        let owner = format!("`{name}` of {}", self.owner);
        let mut unheard = Problems::default();
        let given = self.raw(name, "").and_then(|value| Keys::of(value, owner, example, self.problems));
        // An absent section is read too, to declare its keys.
        let is_given = given.is_some();
        let mut keys =
            given.unwrap_or_else(|| Keys::new(&[], String::new(), &Place::default(), &mut unheard));
        let result = read(&mut keys).filter(|_| is_given);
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

    /// Reads `version`, and says whether this build can read a file that has it.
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
    pub fn finish(self) -> Vec<KeyDoc> {
        let known = || self.declared.iter().map(|key| key.name.as_str()).filter(|name| !name.contains('.'));
        for entry in self.entries.iter().filter(|entry| known().all(|name| name != entry.key)) {
            let problem = entry.place.problem(format!("unknown key `{}` in {}", entry.key, self.owner));
            self.problems.add(problem.help(nearest(&entry.key, known())));
        }
        self.declared.into_iter().filter(|key| !key.about.is_empty()).collect()
    }
}
