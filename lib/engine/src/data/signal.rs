use std::ops::Range;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Time;
use super::content::{Content, Fields, parse, write_entries};

/// One sample of numeric channels, such as an IMU's.
#[derive(Debug, Clone, PartialEq)]
pub struct Signal {
    /// When it was taken.
    pub time: Time,
    /// The channels' names. The samples of a stream share them.
    pub channels: Arc<[String]>,
    /// One value for each channel, or NaN if it is missing.
    pub values: Arc<[f64]>,
}

impl Signal {
    /// `values` has one number for each of the `channels`.
    pub fn new(time: Time, channels: Arc<[String]>, values: impl Into<Arc<[f64]>>) -> Self {
        Self { time, channels, values: values.into() }
    }
}

/// JSON has `null` for NaN.
struct ByChannel<'a>(&'a Signal);

impl Serialize for ByChannel<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.channels.iter().zip(&*self.0.values))
    }
}

impl Content for Signal {
    const COLUMNS: &[&str] = &["time"];

    fn span(&self) -> Range<Time> {
        self.time..self.time
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.values)
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        write_entries!(map, "time": self.time, "values": ByChannel(self))
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            values: Fields,
        }
        let Given { values } = parse(fields)?;
        let number = |(name, value): (&String, &serde_json::Value)| {
            let number = value.as_f64().or(value.is_null().then_some(f64::NAN));
            number.ok_or_else(|| format!("the channel `{name}` has {value:.60}, which is no number"))
        };
        let numbers: Vec<f64> = values.iter().map(number).collect::<Result<_, _>>()?;
        Ok(Self::new(span.start, values.into_iter().map(|(name, _)| name).collect(), numbers))
    }
}
