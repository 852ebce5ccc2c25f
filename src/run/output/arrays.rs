//! Prints streams for the Python package: JSON lines, and before a message's line each of its arrays, as a
//! line with its name and shape followed by its bytes.

use std::sync::Arc;

use bytemuck::cast_slice;
use scanpath_engine::data::{Frame, Kind, Message, Size, Window};
use scanpath_engine::engine::{Behaviour, Output, Processor};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{Carries, Stream};
use scanpath_engine::terminal;
use scanpath_io::formats::write::BUFFER_BYTES;
use scanpath_models::captions::clip::window_maps;
use scanpath_models::compute::{Compute, Cpu};
use serde_json::json;

use crate::run::builder::Builder;

/// The names of the streams whose arrays are wanted.
pub struct Wanted<'a> {
    pub maps: &'a [&'a str],
    pub pixels: &'a [&'a str],
}

/// Each stream is printed as it comes, so that none waits for a slower one.
pub fn attach(builder: &mut Builder, streams: &[&Stream], wanted: &Wanted) -> Result<()> {
    for &stream in streams {
        let name = &stream.name;
        let [with_maps, with_pixels] =
            [wanted.maps, wanted.pixels].map(|names| names.contains(&name.as_str()));
        if (with_maps || with_pixels) && !matches!(stream.kind, Kind::Frames | Kind::Windows) {
            return Err(Error::input(format!(
                "`{name}` has {}, and only frames and windows have arrays",
                stream.kind
            )));
        } else if with_maps && stream.kind == Kind::Frames && !stream.carries.contains(&Carries::Map) {
            return Err(Error::input(format!(
                "`{name}` has no attention maps; ask for those of an `attention` node"
            )));
        }
        terminal::to_program("stream", || json!([name, Vec::from_iter(stream.columns())]));
        let print = Print { stream: name.clone(), seq: 0, with_maps, with_pixels, bytes: Vec::new() };
        let name = format!("--tap {name}");
        if with_pixels {
            builder.attach_showing(name, Behaviour::thread(print), stream, None);
        } else {
            builder.attach(name, Behaviour::thread(print), [stream.into()]);
        }
    }
    Ok(())
}

struct Print {
    stream: String,
    seq: u64,
    with_maps: bool,
    with_pixels: bool,
    bytes: Vec<u8>,
}

impl Print {
    /// `leading` are the axes before the picture's own, and `trailing` those after.
    fn array(&mut self, name: &str, (leading, size, trailing): (&[usize], Size, &[usize]), bytes: &[u8]) {
        let shape = [leading, &[size.height as usize, size.width as usize], trailing].concat();
        self.bytes.extend(format!("{}\n", json!([name, shape])).bytes());
        self.bytes.extend(bytes);
    }

    fn frame(&mut self, frame: &Arc<Frame>) -> Result<()> {
        if let Some(map) = frame.attention.as_ref().filter(|_| self.with_maps) {
            let mut values = vec![0.0; map.size.area()];
            Cpu.attention(&[map], &mut values)?;
            self.array("map", (&[], map.size, &[]), cast_slice(&values));
        }
        if self.with_pixels {
            let size = frame.picture.size();
            self.array("pixels", (&[], size, &[3]), &Cpu.rgb(&frame.picture, size)?);
        }
        Ok(())
    }

    fn window(&mut self, window: &Window) -> Result<()> {
        let count = [window.frames.len()];
        let size = window.size;
        if self.with_maps {
            self.array("map", (&count, size, &[]), cast_slice(&window_maps(window, size, &Cpu)?));
        }
        if self.with_pixels {
            let pictures: Result<Vec<_>> =
                window.frames.iter().map(|frame| Cpu.rgb(&frame.picture, size)).collect();
            self.array("pixels", (&count, size, &[3]), &pictures?.concat());
        }
        Ok(())
    }
}

impl Processor for Print {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match &message {
            Message::Frame(frame) => self.frame(frame)?,
            Message::Window(window) => self.window(window)?,
            _ => {}
        }
        self.seq += 1;
        message.numbered(&self.stream, self.seq).write_line(&mut self.bytes);
        if self.bytes.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        terminal::result(&std::mem::take(&mut self.bytes))
    }
}
