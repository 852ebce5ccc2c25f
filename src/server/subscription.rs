//! Sends a feed to one client, at that client's pace.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tonic::Status;

use super::delivery::feed::{Entry, Feed};
use super::delivery::subscriber::Subscriber;
use crate::server::hub::Hub;
use crate::server::proto::subscribe_response::Item;
use crate::server::proto::{Gap, Progress, SubscribeResponse};
use crate::server::{blocking, convert, lock};

/// How many stored messages are read at once, which bounds what a stalled client holds.
const PAGE: u32 = 128;

/// A subscriber's place under the hub's limit, which is given up when this is dropped.
pub struct Subscription {
    hub: Arc<Hub>,
    /// `None` for the notices that go with another subscription, which take no place of their own.
    number: Option<u64>,
    subscriber: Arc<Subscriber>,
    with_pixels: bool,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if self.with_pixels {
            self.subscriber.feed.stills.remove_watcher();
        }
        let Some(number) = self.number else { return };
        lock(&self.hub.subscribers).remove(&number);
        tracing::debug!(subscriber = number, sent = self.subscriber.sent.load(Relaxed), "a subscriber left");
    }
}

enum Next {
    Recent(Arc<Entry>),
    /// What follows is no longer in memory, up to this `seq`.
    Forgotten(u64),
    Other(Item),
    Nothing,
}

fn unnumbered(item: Item) -> SubscribeResponse {
    SubscribeResponse { item: Some(item), ..Default::default() }
}

impl Subscription {
    pub fn open(hub: &Arc<Hub>, run: &str, feed: Arc<Feed>, after_seq: u64) -> Result<Self, Status> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let number = COUNT.fetch_add(1, Relaxed);
        let most = hub.limits.subscribers;
        let mut subscribers = lock(&hub.subscribers);
        if subscribers.len() >= most {
            return Err(Status::resource_exhausted(format!(
                "the server has its limit of {most} subscribers; try again later, or raise --max-subscribers"
            )));
        }
        tracing::debug!(subscriber = number, run, stream = feed.name, after_seq, "a subscriber came");
        let subscriber = subscribers.entry(number).or_insert(Subscriber::new(run, feed, after_seq)).clone();
        Ok(Self { hub: hub.clone(), number: Some(number), subscriber, with_pixels: false })
    }

    /// From now on the feed keeps its frames' pixels, and they are sent.
    pub fn with_pixels(mut self) -> Result<Self, Status> {
        if let Some(refusal) = &self.subscriber.feed.withheld {
            return Err(refusal.clone());
        }
        self.subscriber.feed.stills.check_is_current()?;
        self.subscriber.feed.stills.add_watcher();
        self.with_pixels = true;
        Ok(self)
    }

    /// A frame as this client wants it, or a gap for the frames from it on that have no pixels to send.
    async fn as_wanted(&self, entry: &Entry, with_maps: bool) -> Result<SubscribeResponse, Status> {
        let mut message = entry.message.clone();
        let feed = &self.subscriber.feed;
        let (first_seq, Some(Item::Frame(frame))) = (message.seq, &mut message.item) else {
            return Ok(message);
        };
        if self.with_pixels {
            feed.stills.check_is_current()?;
            let latest = feed.last_seq();
            match feed.stills.from(first_seq) {
                Some((seq, still)) if seq == first_seq => {
                    frame.jpeg = blocking(move || Ok(still.jpeg()?)).await?
                }
                later => {
                    let last_seq = later.map_or(latest, |(seq, _)| seq - 1);
                    return Ok(unnumbered(Item::Gap(Gap { first_seq, last_seq })));
                }
            }
        }
        frame.map = entry.map.as_ref().filter(|_| with_maps).map(convert::map).transpose()?;
        Ok(message)
    }

    /// As [`Self::messages`], and among them the `notices` after a `seq`, all of which come before the end.
    pub fn with_notices(
        self,
        with_maps: bool,
        notices: Option<(Arc<Feed>, u64)>,
    ) -> impl Stream<Item = Result<SubscribeResponse, Status>> + Send {
        let notices =
            notices.filter(|(feed, _)| !Arc::ptr_eq(feed, &self.subscriber.feed)).map(|(feed, after_seq)| {
                let subscriber = Subscriber::new(&self.subscriber.run, feed, after_seq);
                Self { hub: self.hub.clone(), number: None, subscriber, with_pixels: false }.messages(false)
            });
        let notices =
            stream::iter(notices).flatten().try_filter(|message| std::future::ready(message.seq > 0));
        let mut notices = notices.map_ok(|notice| SubscribeResponse { seq: 0, ..notice }).boxed().fuse();
        let mut messages = self.messages(with_maps).boxed();
        async_stream::stream! {
            while let Some(next) = tokio::select! {
                biased;
                Some(notice) = notices.next() => Some(notice),
                message = messages.next() => message,
            } {
                if matches!(next, Ok(SubscribeResponse { item: Some(Item::End(_)), .. })) {
                    while let Some(notice) = notices.next().await {
                        yield notice;
                    }
                }
                yield next;
            }
        }
    }

    async fn stored_after(&self, seq: u64) -> Result<Vec<SubscribeResponse>, Status> {
        // One reader at a time, or a crowd that catches up would keep the runs from the store.
        let _turn = self.hub.reading.lock().await;
        let store = self.hub.store.clone();
        let subscriber = self.subscriber.clone();
        blocking(move || Ok(store.messages(&subscriber.run, &subscriber.feed.name, seq, PAGE)?)).await
    }

    /// Counts `message` as sent.
    fn pass(&self, message: SubscribeResponse) -> SubscribeResponse {
        let Subscriber { run, position, sent, missed, .. } = &*self.subscriber;
        if let Some(Item::Gap(gap)) = &message.item {
            missed.fetch_add(gap.last_seq - gap.first_seq + 1, Relaxed);
            position.store(gap.last_seq, Relaxed);
        } else if message.seq > 0 {
            sent.fetch_add(1, Relaxed);
            position.store(message.seq, Relaxed);
        }
        SubscribeResponse { run: run.clone(), ..message }
    }

    /// Streams the feed's messages. Nothing is read or made ahead of the client.
    pub fn messages(self, with_maps: bool) -> impl Stream<Item = Result<SubscribeResponse, Status>> + Send {
        async_stream::try_stream! {
            let mut tail = self.subscriber.feed.watch();
            let mut told = None;
            loop {
                let seq = self.subscriber.position.load(Relaxed);
                let next = {
                    let tail = tail.borrow_and_update();
                    match tail.after(seq) {
                        Some(entry) => Next::Recent(entry),
                        None if seq < tail.forgotten() => Next::Forgotten(tail.forgotten()),
                        None if tail.bound > told => {
                            told = tail.bound;
                            let bound = told.unwrap_or_default().seconds();
                            Next::Other(Item::Progress(Progress { bound }))
                        }
                        None => tail.end.clone().map_or(Next::Nothing, |end| Next::Other(Item::End(end))),
                    }
                };
                match next {
                    Next::Recent(entry) => yield self.pass(self.as_wanted(&entry, with_maps).await?),
                    Next::Forgotten(last_seq) => {
                        let is_stored = self.subscriber.feed.is_stored;
                        let page = if is_stored { self.stored_after(seq).await? } else { Vec::new() };
                        if page.is_empty() {
                            yield self.pass(unnumbered(Item::Gap(Gap { first_seq: seq + 1, last_seq })));
                        }
                        for message in page {
                            yield self.pass(message);
                        }
                    }
                    Next::Other(item) => {
                        let is_last = matches!(item, Item::End(_));
                        yield self.pass(unnumbered(item));
                        if is_last {
                            break;
                        }
                    }
                    Next::Nothing => tail.changed().await.expect("the subscriber holds the feed"),
                }
            }
        }
    }
}
