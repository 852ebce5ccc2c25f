//! The tokens that a server takes, which follow their files while it runs.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const SHORTEST: usize = 16;
/// A token's file is read again after this long.
const FRESH: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Token(String);

pub fn is_same_secret(a: &str, b: &str) -> bool {
    Sha256::digest(a).as_slice().ct_eq(Sha256::digest(b).as_slice()).into()
}

impl Token {
    /// From `file`, or else from `SCANPATH_TOKEN`. There is no flag for it, since other users can read a
    /// command line.
    pub fn read(file: Option<&Path>) -> Result<Option<Self>> {
        let (text, place) = match (file, std::env::var("SCANPATH_TOKEN")) {
            (Some(path), _) => (scanpath_engine::config::read_text(path)?, path.display().to_string()),
            (None, Err(std::env::VarError::NotPresent)) => return Ok(None),
            (None, text) => (text.unwrap_or_default(), "SCANPATH_TOKEN".to_owned()),
        };
        let token = text.trim();
        if token.len() < SHORTEST || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::input(format!(
                "{place}: a token is {SHORTEST} or more ASCII characters with no spaces; `openssl rand -hex 24` \
                 makes one"
            )));
        }
        Ok(Some(Self(token.to_owned())))
    }

    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.0)
    }

    pub fn is(&self, given: &str) -> bool {
        is_same_secret(&self.0, given.trim())
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.is(&other.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Right {
    Read,
    All,
}

struct Source {
    right: Right,
    file: Option<PathBuf>,
    /// The token, and when it was read.
    latest: Mutex<(Token, Instant)>,
}

impl Source {
    fn open(right: Right, file: Option<&Path>) -> Result<Option<Self>> {
        let latest = Token::read(file)?.map(|token| Mutex::new((token, Instant::now())));
        Ok(latest.map(|latest| Self { right, file: file.map(Path::to_owned), latest }))
    }

    /// `None` while its file holds no token, which lets nobody in.
    fn current(&self) -> Option<Token> {
        let mut latest = lock(&self.latest);
        if self.file.is_some() && latest.1.elapsed() > FRESH {
            *latest = (Token::read(self.file.as_deref()).ok()??, Instant::now());
        }
        Some(latest.0.clone())
    }
}

/// The reader's token is first, so that one which is in both files by mistake can only read.
pub struct Tokens(Vec<Source>);

impl Tokens {
    /// `None` if the server has no token.
    pub fn open(file: Option<&Path>, readers_file: Option<&Path>) -> Result<Option<Self>> {
        let reader = readers_file.map(|file| Source::open(Right::Read, Some(file))).transpose()?.flatten();
        match (reader, Source::open(Right::All, file)?) {
            (None, None) => Ok(None),
            (Some(_), None) => {
                Err(Error::input("--read-token-file needs --token-file or SCANPATH_TOKEN too"))
            }
            (reader, main) => Ok(Some(Self(reader.into_iter().chain(main).collect()))),
        }
    }

    /// The token that `is_it`, and what it allows.
    pub fn find(&self, is_it: impl Fn(&Token) -> bool) -> Option<(Token, Right)> {
        self.0.iter().find_map(|source| Some((source.current().filter(&is_it)?, source.right)))
    }
}
