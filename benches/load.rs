//! Subscribes COUNT times to a new run, each on a connection of its own, and prints how late captions arrive.
//!
//! Usage: bench-load ADDR COUNT. With more than one subscriber, one stops reading until the run is over. It
//! fails unless every one gets each caption once and in order. It prints their number, then p50 and p99 in
//! milliseconds.

use std::time::SystemTime;

use scanpath::bench::proto::caption_event::Event;
use scanpath::bench::proto::scanpath_client::ScanpathClient;
use scanpath::bench::proto::*;
use tonic::Streaming;
use tonic::transport::Endpoint;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The seconds from each caption's birth to its arrival.
async fn delays(mut events: Streaming<CaptionEvent>) -> Result<Vec<f64>> {
    let mut delays = Vec::new();
    loop {
        match events.message().await?.and_then(|event| event.event) {
            Some(Event::Caption(caption)) if caption.seq == delays.len() as u64 + 1 => {
                delays.push(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64() - caption.made_at);
            }
            Some(Event::Progress(_)) => {}
            Some(Event::End(end))
                if end.outcome() == Outcome::Completed && end.last_seq == delays.len() as u64 =>
            {
                return Ok(delays);
            }
            other => return Err(format!("after {} captions came {other:?}", delays.len()).into()),
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, address, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bench-load ADDR COUNT".into());
    };
    let server = Endpoint::from_shared(format!("http://{address}"))?;
    let count = count.parse::<usize>()?;
    rlimit::increase_nofile_limit(count as u64 + 100)?;
    let mut control = ScanpathClient::connect(server.clone()).await?;
    let start = StartRunRequest {
        graph: "load".into(),
        recording: "scan".into(),
        speed: 1.0,
        paused: true,
        ..Default::default()
    };
    let run = control.start_run(start).await?.into_inner().run.ok_or("no run")?.id;

    let mut readers = Vec::new();
    let mut stalled = None;
    for index in 0..count {
        // A small window, so that the stall reaches the server.
        let endpoint = server.clone().initial_stream_window_size((index == 1).then_some(1024));
        let request = SubscribeCaptionsRequest { run: run.clone(), ..Default::default() };
        let events = ScanpathClient::connect(endpoint).await?.subscribe_captions(request).await?.into_inner();
        if index == 1 { stalled = Some(events) } else { readers.push(tokio::spawn(delays(events))) }
    }
    control.control_run(ControlRunRequest { run, action: Action::Resume.into() }).await?;

    let mut all = Vec::new();
    for reader in &mut readers {
        all.extend(reader.await??);
    }
    if let Some(events) = stalled {
        delays(events).await?;
    }
    all.sort_by(f64::total_cmp);
    println!(
        "{} {} {}",
        all.len() / readers.len(),
        1e3 * all[all.len() / 2],
        1e3 * all[all.len() * 99 / 100]
    );
    Ok(())
}
