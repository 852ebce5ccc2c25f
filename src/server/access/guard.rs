//! Decides who is let in. Every request passes through here.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Form;
use axum::extract::{FromRequest, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, Version};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use scanpath_engine::locks::lock;
use scanpath_engine::network::is_loopback_name;
use tonic::{Code, Status};

use super::peers::Peer;
use super::tokens::{Right, Token, Tokens, is_same_secret};
use crate::server::service::too_large;

/// The calls of the service that change nothing.
const READING_CALLS: [&str; 5] = ["SubscribeCaptions", "Subscribe", "ListRecordings", "GetRun", "ListRuns"];
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action \
         'self'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Past this many browsers that are signed in, the earliest has to sign in again.
const MOST_SESSIONS: usize = 1000;

pub struct Guard {
    tokens: Option<Tokens>,
    /// The name of a browser's session cookie.
    cookie: String,
    /// Each browser's cookie, with the token that it signed in with.
    sessions: Mutex<VecDeque<(String, Token)>>,
    has_tls: bool,
}

fn header(request: &Request, name: impl header::AsHeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Browsers cannot speak gRPC, and mark whatever they post with an `Origin`.
fn is_grpc(request: &Request) -> bool {
    request.version() == Version::HTTP_2
        && header(request, header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("application/grpc"))
}

fn is_loopback(host: &str) -> bool {
    !host.contains('@') && host.parse::<Authority>().is_ok_and(|authority| is_loopback_name(authority.host()))
}

fn only_reads(request: &Request) -> bool {
    let parts = Vec::from_iter(request.uri().path().split('/').skip(1));
    match parts[..] {
        ["scanpath.v1.Scanpath", call] => READING_CALLS.contains(&call),
        [service, _] if service.starts_with("grpc.reflection.") => true,
        ["api", "runs", _, "news"] => true,
        _ => matches!(*request.method(), Method::GET | Method::HEAD),
    }
}

impl Guard {
    pub fn new(tokens: Option<Tokens>, has_tls: bool, port: u16) -> Self {
        Self { tokens, cookie: format!("scanpath-{port}"), sessions: Mutex::default(), has_tls }
    }

    /// Why another user, or a page of another site, may be behind `request`.
    fn foreign(&self, request: &Request) -> Option<&'static str> {
        let host = request
            .uri()
            .authority()
            .map(Authority::as_str)
            .or(header(request, header::HOST))
            .unwrap_or_default();
        let origin = header(request, header::ORIGIN);
        let is_a_visit = request.method() == Method::GET
            && request.uri().path() == "/"
            && header(request, "sec-fetch-dest") == Some("document");
        let is_own = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(host))
        };
        if self.tokens.is_none() && !request.extensions().get::<Peer>().is_some_and(|peer| peer.is_owner) {
            Some(
                "a server with no token answers only to the user who started it; --token-file lets others in",
            )
        } else if origin.is_some_and(|origin| !is_own(origin))
            || (matches!(header(request, "sec-fetch-site"), Some("cross-site" | "same-site")) && !is_a_visit)
        {
            Some("requests from other web sites are refused")
        } else if self.tokens.is_none() && !is_loopback(host) && (origin.is_some() || !is_grpc(request)) {
            // A site can point its own name at 127.0.0.1.
            Some("a server with no token answers only to `localhost` and to loopback addresses")
        } else {
            None
        }
    }

    /// The place among `sessions` of the one whose cookie `request` has.
    fn session_of(&self, request: &Request, sessions: &VecDeque<(String, Token)>) -> Option<usize> {
        let values = request.headers().get_all(header::COOKIE).iter();
        let mut cookies =
            values.flat_map(|value| value.to_str().unwrap_or_default().split(';')).map(str::trim);
        let sent = cookies.find_map(|cookie| cookie.strip_prefix(&self.cookie)?.strip_prefix('='))?;
        sessions.iter().rposition(|(own, _)| is_same_secret(own, sent))
    }

    fn right_of(&self, request: &Request) -> Option<Right> {
        let path = request.uri().path();
        let is_open = path.starts_with("/grpc.health.v1.Health/") || path == "/viewer.css";
        let Some(tokens) = self.tokens.as_ref().filter(|_| !is_open) else { return Some(Right::All) };
        let bearer = header(request, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let sessions = lock(&self.sessions);
        let signed_in = self.session_of(request, &sessions).map(|place| &sessions[place].1);
        let is_sent = |token: &Token| {
            bearer.is_some_and(|(_, given)| token.is(given))
                || signed_in.is_some_and(|own| own.is_same(token))
        };
        tokens.find(is_sent).map(|(_, right)| right)
    }

    /// Takes the token from the sign-in form, which a visitor with no cookie gets.
    async fn sign_in(&self, request: Request) -> Response {
        let form = Form::<Vec<(String, String)>>::from_request(request, &()).await;
        let given = form.ok().and_then(|Form(fields)| fields.into_iter().next());
        match given.zip(self.tokens.as_ref()).and_then(|((_, given), tokens)| tokens.find(|it| it.is(&given)))
        {
            Some((token, _)) => self.begin_session(token),
            None => sign_in_page("That is not this server's token."),
        }
    }

    fn begin_session(&self, token: Token) -> Response {
        let mut secret = [0; 24];
        if let Err(cause) = getrandom::fill(&mut secret) {
            return (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()).into_response();
        }
        let mut sessions = lock(&self.sessions);
        sessions.push_back((hex::encode(secret), token));
        let excess = sessions.len().saturating_sub(MOST_SESSIONS);
        sessions.drain(..excess);
        self.with_cookie(&format!("{}={}", self.cookie, hex::encode(secret)))
    }

    /// A link from another site brings the cookie along, and [`Self::foreign`] lets nothing else from there
    /// in.
    fn with_cookie(&self, cookie: &str) -> Response {
        let cookie =
            format!("{cookie}; Path=/; HttpOnly; SameSite=Lax{}", if self.has_tls { "; Secure" } else { "" });
        ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response()
    }

    fn sign_out(&self, request: &Request) -> Response {
        let mut sessions = lock(&self.sessions);
        if let Some(place) = self.session_of(request, &sessions) {
            sessions.remove(place);
        }
        self.with_cookie(&format!("{}=; Max-Age=0", self.cookie))
    }

    async fn answer(&self, mut request: Request, next: Next) -> Response {
        let right = self.right_of(&request);
        let refusal = match self.foreign(&request) {
            Some(why) => Some((StatusCode::FORBIDDEN, Status::permission_denied(why))),
            None if request.uri().path() == "/" && request.method() == Method::POST => {
                return self.sign_in(request).await;
            }
            None if request.uri().path() == "/sign-out" && request.method() == Method::POST => {
                return self.sign_out(&request);
            }
            None if right == Some(Right::Read) && !only_reads(&request) => {
                Some((StatusCode::FORBIDDEN, Status::permission_denied("this token can only read")))
            }
            None if right.is_some() => None,
            None if request.uri().path() == "/" => return sign_in_page("This server needs its token."),
            None => Some((
                StatusCode::UNAUTHORIZED,
                Status::unauthenticated("send the server's token as `authorization: Bearer TOKEN`"),
            )),
        };
        let Some((code, status)) = refusal else {
            request.extensions_mut().insert(right.unwrap_or(Right::Read));
            let response = next.run(request).await;
            // tonic reports a message that is too large as `OutOfRange`.
            let is_too_large = Status::from_header_map(response.headers())
                .is_some_and(|status| status.code() == Code::OutOfRange);
            return if is_too_large { too_large().into_http() } else { response };
        };
        tracing::warn!(path = request.uri().path(), why = status.message(), "a request was refused");
        if is_grpc(&request) {
            status.into_http()
        } else {
            (code, status.message().to_owned()).into_response()
        }
    }
}

fn sign_in_page(message: &str) -> Response {
    let page = include_str!("../viewer/page/sign-in.html").replace("MESSAGE", message);
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], Html(page)).into_response()
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let headers = if is_grpc(&request) { &[][..] } else { &HEADERS };
    let mut response = guard.answer(request, next).await;
    for &(name, value) in headers {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
