//! liblsl's objects as owned values. Each holds a handle that liblsl made and that nothing else frees, which
//! is what makes the calls on it sound. liblsl lets any thread use a handle.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use scanpath_engine::clock::device::machine_time;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::library::{Handle, Library, library};

const TIMED_OUT: i32 = -1;
const TEXT_FORMAT: i32 = 3;
/// Has liblsl add its measured correction to each stamp, which puts it on this machine's LSL clock.
const SYNCHRONISE_CLOCKS: u32 = 1;
/// How much liblsl keeps for a reader that falls behind: seconds, or hundreds of irregular samples.
const BUFFER: i32 = 360;
const MOST_STREAMS: usize = 1024;
/// In seconds: a stream that has not answered for this long is taken to be gone.
const FORGOTTEN_AFTER: f64 = 5.0;
/// In seconds, for each step of connecting.
const PATIENCE: f64 = 3.0;

struct Owned {
    lsl: &'static Library,
    handle: Handle,
    destroy: unsafe extern "C" fn(Handle),
}

// SAFETY: see the top of the file.
unsafe impl Send for Owned {}

impl Owned {
    fn new(lsl: &'static Library, handle: Handle, destroy: unsafe extern "C" fn(Handle)) -> Option<Self> {
        (!handle.is_null()).then(|| Self { lsl, handle, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { (self.destroy)(self.handle) }
    }
}

/// # Safety
/// `text` is null or ends with a zero.
unsafe fn copied(text: *const c_char) -> String {
    // SAFETY: as the caller has promised.
    if text.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("it has no zero")
}

/// What must be added to a time of this machine's LSL clock to get a [`machine_time`].
fn clock_offset(lsl: &Library) -> Time {
    let measure = |_| {
        // SAFETY: it only reads a clock.
        let before = Instant::now();
        let seconds = unsafe { (lsl.local_clock)() };
        (before.elapsed(), machine_time(before).counted_from(Time::from_seconds(seconds).unwrap_or_default()))
    };
    (0..5).map(measure).min().unwrap_or_default().1
}

/// A stream that has been found.
pub struct Info(Owned);

impl Info {
    fn field(&self, get: unsafe extern "C" fn(Handle) -> *const c_char) -> String {
        // SAFETY: the text lives as long as the handle.
        unsafe { copied(get(self.0.handle)) }
    }

    pub fn name(&self) -> String {
        self.field(self.0.lsl.get_name)
    }

    pub fn source_id(&self) -> String {
        self.field(self.0.lsl.get_source_id)
    }

    pub fn host(&self) -> String {
        self.field(self.0.lsl.get_hostname)
    }

    /// The stream's UID, which is new each time that the sender starts.
    pub fn instance(&self) -> String {
        self.field(self.0.lsl.get_uid)
    }
}

/// Keeps asking the network for its streams.
pub struct Resolver(Owned);

impl Resolver {
    pub fn new() -> Result<Self> {
        let lsl = library()?;
        // SAFETY: it takes only a number.
        let handle = unsafe { (lsl.create_continuous_resolver)(FORGOTTEN_AFTER) };
        let owned = Owned::new(lsl, handle, lsl.destroy_continuous_resolver);
        owned.map(Self).ok_or_else(|| Error::failed("liblsl cannot look for streams; check lsl_api.cfg"))
    }

    pub fn streams(&self) -> Vec<Info> {
        let lsl = self.0.lsl;
        let mut found = [null_mut(); MOST_STREAMS];
        // SAFETY: it fills no more than it is told there is room for, with handles that the caller owns.
        unsafe { (lsl.resolver_results)(self.0.handle, found.as_mut_ptr(), MOST_STREAMS as u32) };
        found.into_iter().map_while(|info| Owned::new(lsl, info, lsl.destroy_streaminfo).map(Info)).collect()
    }
}

pub struct Lost;

pub struct Inlet {
    owned: Owned,
    clock_offset: Time,
    channel_count: i32,
    /// The stream's description, with its channels.
    pub xml: String,
}

impl Inlet {
    /// It reads the description, and asks for no samples yet.
    pub fn new(stream: &Info) -> Option<Self> {
        let lsl = stream.0.lsl;
        // SAFETY: the inlet copies what it needs of `stream`, and the text of `get_xml` is the caller's.
        unsafe {
            // liblsl's own recovery is turned off, since it would hide the outage.
            let owned =
                Owned::new(lsl, (lsl.create_inlet)(stream.0.handle, BUFFER, 0, 0), lsl.destroy_inlet)?;
            let full =
                Owned::new(lsl, (lsl.get_fullinfo)(owned.handle, PATIENCE, &mut 0), lsl.destroy_streaminfo)?;
            let text = (lsl.get_xml)(full.handle);
            let xml = copied(text);
            (lsl.destroy_string)(text);
            let channel_count = (lsl.get_channel_count)(stream.0.handle);
            Some(Self { owned, clock_offset: clock_offset(lsl), channel_count, xml })
        }
    }

    /// Measures the sender's clock, and then asks for samples, so that none has to wait for that.
    pub fn start(&self) -> Result<(), Lost> {
        let Owned { lsl, handle, .. } = &self.owned;
        let mut codes = [0; 2];
        // SAFETY: each writes only its code.
        unsafe {
            (lsl.set_postprocessing)(*handle, SYNCHRONISE_CLOCKS);
            (lsl.time_correction)(*handle, PATIENCE, &mut codes[0]);
            (lsl.open_stream)(*handle, PATIENCE, &mut codes[1]);
        }
        if codes == [0; 2] { Ok(()) } else { Err(Lost) }
    }

    /// A stamp that is no number gives [`Time::MIN`].
    fn pulled<T>(&self, stamp: f64, code: i32, values: T) -> Result<Option<(Time, T)>, Lost> {
        let time = Time::from_seconds(stamp).map_or(Time::MIN, |time| time.after(self.clock_offset));
        if matches!(code, 0 | TIMED_OUT) { Ok((stamp != 0.0).then_some((time, values))) } else { Err(Lost) }
    }

    /// The next sample with its [`machine_time`], if one comes `within` that time.
    pub fn numbers(&self, within: Duration) -> Result<Option<(Time, Vec<f64>)>, Lost> {
        let Owned { lsl, handle, .. } = &self.owned;
        let count = self.channel_count;
        let mut values = vec![0.0; count as usize];
        let mut code = 0;
        // SAFETY: there is room for each channel.
        let stamp = unsafe {
            (lsl.pull_sample_d)(*handle, values.as_mut_ptr(), count, within.as_secs_f64(), &mut code)
        };
        self.pulled(stamp, code, values)
    }

    /// Like [`Self::numbers`], for a stream of text.
    pub fn texts(&self, within: Duration) -> Result<Option<(Time, Vec<String>)>, Lost> {
        let Owned { lsl, handle, .. } = &self.owned;
        let count = self.channel_count;
        let mut texts = vec![null_mut(); count as usize];
        let mut code = 0;
        // SAFETY: there is room for each channel, and the texts that it leaves there are the caller's.
        unsafe {
            let stamp =
                (lsl.pull_sample_str)(*handle, texts.as_mut_ptr(), count, within.as_secs_f64(), &mut code);
            let take = |text: *mut c_char| {
                let own = copied(text);
                (lsl.destroy_string)(text);
                own
            };
            // After an error it has freed them itself.
            self.pulled(
                stamp,
                code,
                if code == 0 { texts.into_iter().map(take).collect() } else { Vec::new() },
            )
        }
    }
}

/// Offers a stream of markers with `N` channels of text.
pub struct Outlet<const N: usize> {
    owned: Owned,
    clock_offset: Time,
}

impl<const N: usize> Outlet<N> {
    pub fn new(name: &str, labels: [&str; N]) -> Result<Self> {
        let lsl = library()?;
        let refused = || Error::failed(format!("liblsl cannot offer the stream `{name}`; check lsl_api.cfg"));
        // With the same id, a recorder finds it again in the next run.
        let [name, id] = [c_text(name), c_text(&format!("scanpath-{name}"))];
        // SAFETY: liblsl copies all texts, and the outlet copies the description.
        unsafe {
            let info = (lsl.create_streaminfo)(
                name.as_ptr(),
                c"Markers".as_ptr(),
                N as i32,
                0.0,
                TEXT_FORMAT,
                id.as_ptr(),
            );
            let info = Owned::new(lsl, info, lsl.destroy_streaminfo).ok_or_else(refused)?;
            let channels = (lsl.append_child)((lsl.get_desc)(info.handle), c"channels".as_ptr());
            for label in labels.map(c_text) {
                let channel = (lsl.append_child)(channels, c"channel".as_ptr());
                (lsl.append_child_value)(channel, c"label".as_ptr(), label.as_ptr());
            }
            let owned = Owned::new(lsl, (lsl.create_outlet)(info.handle, 0, BUFFER), lsl.destroy_outlet);
            Ok(Self { owned: owned.ok_or_else(refused)?, clock_offset: clock_offset(lsl) })
        }
    }

    pub fn has_listeners(&self) -> bool {
        // SAFETY: it only reads a count.
        unsafe { (self.owned.lsl.have_consumers)(self.owned.handle) != 0 }
    }

    /// `time` is a [`machine_time`].
    pub fn send(&self, time: Time, texts: [&str; N]) -> Result<()> {
        let texts = texts.map(c_text);
        let stamp = time.counted_from(self.clock_offset).seconds();
        let pointers = texts.each_ref().map(|text| text.as_ptr());
        // SAFETY: there is a text for each channel, and liblsl copies them.
        match unsafe { (self.owned.lsl.push_sample_strt)(self.owned.handle, pointers.as_ptr(), stamp) } {
            0 => Ok(()),
            code => Err(Error::failed(format!("liblsl could not send a marker (its error {code})"))),
        }
    }
}
