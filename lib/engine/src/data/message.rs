//! Makes `Message` and `Kind` from the list of kinds, and holds what is the same for all of them.

use std::fmt;
use std::ops::Range;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Fields, Kind, Message, Time};

macro_rules! kinds {
    ($($(#[$about:meta])* $kind:ident $name:literal: $content:ident($held:ty),)*) => {
        /// The kinds of stream that a graph can connect.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$about])* $kind,)*
        }

        /// What a stream carries. Cloning is cheap.
        #[derive(Clone)]
        pub enum Message {
            $($(#[$about])* $content($held),)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            #[doc(hidden)]
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            #[doc(hidden)]
            pub fn columns(self) -> &'static [&'static str] {
                match self { $(Self::$kind => <$content as content::Content>::COLUMNS,)* }
            }
        }

        impl Message {
            /// The kind of stream that carries it.
            pub fn kind(&self) -> Kind {
                match self { $(Self::$content(_) => Kind::$kind,)* }
            }

            #[inline]
            #[doc(hidden)]
            pub fn span(&self) -> std::ops::Range<Time> {
                match self { $(Self::$content(held) => <$content as content::Content>::span(held),)* }
            }

            /// Roughly the memory that it keeps alive.
            #[doc(hidden)]
            pub fn bytes(&self) -> usize {
                size_of::<Self>()
                    + match self { $(Self::$content(held) => <$content as content::Content>::bytes(held),)* }
            }

            fn write_fields<M: serde::ser::SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
                use content::Content;
                match self { $(Self::$content(held) => held.write_fields(map),)* }
            }

            /// The message of `kind` that has these JSON `fields` beside its times.
            #[doc(hidden)]
            pub fn from_fields(
                kind: Kind,
                span: std::ops::Range<Time>,
                fields: Fields,
            ) -> Result<Self, String> {
                use content::Content;
                match kind { $(Kind::$kind => $content::from_fields(span, fields).map(Into::into),)* }
            }
        }

        $(
            impl From<$content> for Message {
                fn from(content: $content) -> Self {
                    Self::$content(content.into())
                }
            }

            impl TryFrom<Message> for $held {
                type Error = Message;

                fn try_from(message: Message) -> Result<Self, Message> {
                    if let Message::$content(held) = message { Ok(held) } else { Err(message) }
                }
            }
        )*
    };
}

pub(super) use kinds;

impl Message {
    /// The time that orders it in its stream: for a message that spans time, the start.
    pub fn time(&self) -> Time {
        self.span().start
    }

    /// When it ends. A sample ends where it starts.
    pub fn end(&self) -> Time {
        self.span().end
    }

    /// Whether it is about an event that has not ended, or has such a message attached. It then goes only to
    /// the tasks that ask for those, and is not counted.
    #[doc(hidden)]
    pub fn is_ongoing(&self) -> bool {
        match self {
            Self::Event(event) => event.is_ongoing,
            Self::Frame(frame) => frame.attachments.iter().flat_map(|it| &*it.messages).any(Self::is_ongoing),
            _ => false,
        }
    }

    /// The part of the message that is in `span`. Audio is cut; any other kind is kept or dropped by its
    /// time.
    #[doc(hidden)]
    pub fn within(self, span: &Range<Time>) -> Option<Self> {
        match self {
            Self::Audio(audio) => audio.split(span.start).1?.split(span.end).0.map(Self::Audio),
            other => span.contains(&other.time()).then_some(other),
        }
    }

    /// Its JSON fields other than `start` and `end`, as an object in text.
    #[doc(hidden)]
    pub fn untimed_json(&self) -> String {
        let mut fields = self.numbered("", 0).fields();
        fields.retain(|name, _| !["stream", "seq", "start", "end"].contains(&name.as_str()));
        serde_json::Value::from(fields).to_string()
    }

    /// The object that outputs have for message number `seq` of `stream`.
    #[doc(hidden)]
    pub fn numbered<'a>(&'a self, stream: &'a str, seq: u64) -> Numbered<'a> {
        Numbered { stream, seq, message: self }
    }
}

/// As the object of its JSON fields.
impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.write_fields(&mut map)?;
        map.end()
    }
}

pub struct Numbered<'a> {
    stream: &'a str,
    seq: u64,
    message: &'a Message,
}

impl Numbered<'_> {
    pub fn fields(&self) -> Fields {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(fields)) => fields,
            _ => unreachable!("it is a map whose keys are text"),
        }
    }

    /// Appends it as one line of JSON.
    pub fn write_line(&self, text: &mut Vec<u8>) {
        serde_json::to_writer(&mut *text, self).expect("its keys are text");
        text.push(b'\n');
    }
}

impl Serialize for Numbered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("stream", self.stream)?;
        map.serialize_entry("seq", &self.seq)?;
        self.message.write_fields(&mut map)?;
        map.end()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
