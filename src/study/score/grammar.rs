//! Counts grammar errors with the Link Grammar parser, whose library is loaded when it is needed.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};

use libloading::Library;

const LIBRARY: &str =
    if cfg!(target_os = "macos") { "liblink-grammar.5.dylib" } else { "liblink-grammar.so.5" };
/// Parsing time grows steeply with length, so a longer caption is checked in pieces.
const PIECE: usize = 24;

type Handle = *mut c_void;

pub struct Checker {
    dictionary: Handle,
    options: Handle,
    create: unsafe extern "C" fn(*const c_char, Handle) -> Handle,
    parse: unsafe extern "C" fn(Handle, Handle) -> c_int,
    null_count: unsafe extern "C" fn(Handle) -> c_int,
    delete: unsafe extern "C" fn(Handle),
    known: HashMap<String, usize>,
}

extern "C" fn ignore(_message: Handle, _data: Handle) {}

impl Checker {
    pub fn open() -> Result<Self, String> {
        let help = "install Link Grammar (on Debian, liblink-grammar5 and link-grammar-dictionaries-en)";
        // SAFETY: the signatures are those of link-includes.h in version 5, and the library is never
        // unloaded.
        let open = || unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(LIBRARY)?));
            type Handler = unsafe extern "C" fn(extern "C" fn(Handle, Handle), Handle) -> Handle;
            library.get::<Handler>("lg_error_set_handler")?(ignore, std::ptr::null_mut());
            let options = library.get::<unsafe extern "C" fn() -> Handle>("parse_options_create")?();
            for (name, value) in
                [("verbosity", 0), ("spell_guess", 0), ("max_null_count", PIECE as c_int + 2)]
            {
                let name = format!("parse_options_set_{name}");
                library.get::<unsafe extern "C" fn(Handle, c_int)>(&*name)?(options, value);
            }
            let load =
                library.get::<unsafe extern "C" fn(*const c_char) -> Handle>("dictionary_create_lang")?;
            Ok::<_, libloading::Error>(Self {
                dictionary: load(c"en".as_ptr()),
                options,
                create: *library.get("sentence_create")?,
                parse: *library.get("sentence_parse")?,
                null_count: *library.get("sentence_null_count")?,
                delete: *library.get("sentence_delete")?,
                known: HashMap::new(),
            })
        };
        open().ok().filter(|checker| !checker.dictionary.is_null()).ok_or_else(|| help.to_owned())
    }

    /// How many words must be left out for the rest to parse, as a sentence or as the name of a thing.
    pub fn errors(&mut self, words: &[String]) -> f64 {
        let piece = |words: &[String]| {
            // The one word that the parser knows only as a capital.
            let text = Vec::from_iter(words.iter().map(|word| match word.split('\'').next() {
                Some("i") => word.replacen('i', "I", 1),
                _ => word.clone(),
            }))
            .join(" ");
            if !self.known.contains_key(&text) {
                let errors = match self.unlinked(&text) {
                    0 => 0,
                    errors => errors.min(self.unlinked(&format!("this is {text}"))),
                };
                self.known.insert(text.clone(), errors);
            }
            self.known[&text]
        };
        words.chunks(PIECE).map(piece).sum::<usize>() as f64
    }

    fn unlinked(&self, text: &str) -> usize {
        let text = CString::new(text).expect("words hold no control characters");
        // SAFETY: the dictionary and the options are valid, and the sentence is not used after it is deleted.
        unsafe {
            let sentence = (self.create)(text.as_ptr(), self.dictionary);
            (self.parse)(sentence, self.options);
            let count = (self.null_count)(sentence);
            (self.delete)(sentence);
            count.max(0) as usize
        }
    }
}
