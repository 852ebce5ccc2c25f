//! The calls of `scanpath.v1.Scanpath`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use scanpath_engine::data::{Kind, Time};
use tonic::{Request, Response, Status};

use super::blocking;
use super::delivery::feed::Feed;
use super::hub::Hub;
use super::hub::opening::Opening;
use super::proto::caption_event::Event;
use super::proto::subscribe_response::Item;
use super::proto::*;
use super::run::ServedRun;
use super::subscription::Subscription;

pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// The limit on one push, which has room for a 4K frame as RGB.
pub const MAX_PUSH_BYTES: usize = 32 << 20;

/// How long a push waits to hear what its sources dropped.
const RECEIPT_WAIT: Duration = Duration::from_secs(1);

pub struct Service(pub Arc<Hub>);

type Answer<T> = Result<Response<T>, Status>;

pub fn too_large() -> Status {
    Status::resource_exhausted(
        "a message is over the limit of 1 MiB, or of 32 MiB for Push; send it in smaller ones",
    )
}

fn caption_feed(run: &ServedRun, name: &str) -> Result<Arc<Feed>, Status> {
    let feeds: Vec<_> = run.feeds.iter().filter(|feed| feed.holds(Kind::Captions)).collect();
    let wanted = match (name, &feeds[..]) {
        (_, []) => return Err(Status::not_found("this run's graph has no `caption` node")),
        ("", [only]) => &only.name,
        ("", _) => "captions",
        (named, _) => named,
    };
    feeds.iter().find(|feed| feed.name == wanted).map(|&feed| feed.clone()).ok_or_else(|| {
        let advice = format!(
            "set `stream` to one of: {}",
            Vec::from_iter(feeds.iter().map(|feed| &*feed.name)).join(", ")
        );
        if name.is_empty() { Status::invalid_argument(advice) } else { Status::not_found(advice) }
    })
}

fn caption_event(SubscribeResponse { run, item, .. }: SubscribeResponse) -> CaptionEvent {
    let event = item.and_then(|item| match item {
        Item::Caption(caption) => Some(Event::Caption(caption)),
        Item::Progress(progress) => Some(Event::Progress(progress)),
        Item::Gap(gap) => Some(Event::Gap(gap)),
        Item::Notice(notice) => Some(Event::Notice(notice)),
        Item::End(end) => Some(Event::End(end)),
        _ => None,
    });
    CaptionEvent { event, run }
}

#[tonic::async_trait]
impl scanpath_server::Scanpath for Service {
    type SubscribeCaptionsStream = BoxStream<'static, Result<CaptionEvent, Status>>;
    type SubscribeStream = BoxStream<'static, Result<SubscribeResponse, Status>>;

    async fn subscribe_captions(
        &self,
        request: Request<SubscribeCaptionsRequest>,
    ) -> Answer<Self::SubscribeCaptionsStream> {
        let SubscribeCaptionsRequest { run, after_seq, stream, notices_after_seq } = request.into_inner();
        let run = self.0.find(run).await?;
        let subscription = Subscription::open(&self.0, &run.id, caption_feed(&run, &stream)?, after_seq)?;
        let messages = subscription.with_notices(false, run.notices.clone().zip(notices_after_seq));
        Ok(Response::new(messages.map_ok(caption_event).boxed()))
    }

    async fn subscribe(&self, request: Request<SubscribeRequest>) -> Answer<Self::SubscribeStream> {
        let SubscribeRequest { run, after_seq, stream, omit_maps, notices_after_seq, jpeg } =
            request.into_inner();
        let run = self.0.find(run).await?;
        let subscription = Subscription::open(&self.0, &run.id, run.feed(&stream)?, after_seq)?;
        let subscription = if jpeg { subscription.with_pixels()? } else { subscription };
        Ok(Response::new(
            subscription.with_notices(!omit_maps, run.notices.clone().zip(notices_after_seq)).boxed(),
        ))
    }

    async fn list_recordings(&self, _: Request<ListRecordingsRequest>) -> Answer<ListRecordingsResponse> {
        let hub = self.0.clone();
        blocking(move || Ok(hub.library.as_ref().map(|library| library.list()).unwrap_or_default().into()))
            .await
    }

    async fn start_run(&self, request: Request<StartRunRequest>) -> Answer<StartRunResponse> {
        Ok(StartRunResponse {
            run: Some(self.0.start(request.into_inner(), Opening::new(Default::default(), None)).await?),
        }
        .into())
    }

    async fn control_run(&self, request: Request<ControlRunRequest>) -> Answer<ControlRunResponse> {
        let action = request.get_ref().action();
        let run = self.0.find(request.into_inner().run).await?;
        run.control(action).map(|()| ControlRunResponse { run: Some(run.describe()) }.into())
    }

    async fn set_params(&self, request: Request<SetParamsRequest>) -> Answer<SetParamsResponse> {
        let SetParamsRequest { run, params, time } = request.into_inner();
        let unfit = || Status::invalid_argument("`time` must be a number of seconds");
        let time = time.map(|seconds| Time::from_seconds(seconds).ok_or_else(unfit)).transpose()?;
        let run = self.0.find(run).await?;
        run.begun.cancelled().await;
        let store = self.0.store.clone();
        let time = blocking(move || run.set_params(&params, time, &store)).await?;
        Ok(SetParamsResponse { time: time.seconds() }.into())
    }

    async fn get_run(&self, request: Request<GetRunRequest>) -> Answer<GetRunResponse> {
        Ok(GetRunResponse { run: Some(self.0.find(request.into_inner().run).await?.describe()) }.into())
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Answer<ListRunsResponse> {
        self.0.list(request.into_inner()).await.map(Response::new)
    }

    async fn push(&self, request: Request<PushRequest>) -> Answer<PushResponse> {
        let run = self.0.find(request.get_ref().run.clone()).await?;
        run.begun.cancelled().await;
        let own = run.clone();
        let receipts = blocking(move || own.inbox()?.push(request.into_inner())).await?;
        let mut counts = BTreeMap::<_, u64>::new();
        let deadline = tokio::time::Instant::now() + RECEIPT_WAIT;
        // A paused source reads nothing.
        for (source, receipt) in receipts.into_iter().filter(|_| !run.controls.pace.is_paused()) {
            for (reason, count) in
                tokio::time::timeout_at(deadline, receipt).await.into_iter().flatten().flatten()
            {
                *counts.entry((source.clone(), reason)).or_default() += count;
            }
        }
        let dropped = counts.into_iter().map(|((source, reason), count)| Dropped {
            source,
            code: reason.code.into(),
            what: reason.what.into(),
            count,
        });
        Ok(PushResponse { dropped: dropped.collect(), time: run.now().map(Time::seconds) }.into())
    }
}
