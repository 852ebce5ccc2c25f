use scanpath_engine::error::Result;
use scanpath_io::media::{INSTALL_HELP, has_element, init};
use scanpath_models::compute::DeviceChoice;
use scanpath_models::doctor::{Checks, Finding};

/// Say what works on this machine, and how to mend what does not. It fetches nothing
#[derive(clap::Args)]
pub struct Args {
    /// With cuda or cuda:N, a missing GPU is a failure
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut checks = Checks::begin()?;
        check_gstreamer(&mut checks)?;
        checks.finish(self.device)
    }
}

fn check_gstreamer(checks: &mut Checks) -> Result<()> {
    checks.report("GStreamer", init())?;
    let reading = "decodebin qtdemux matroskademux h264parse avdec_h264 avdec_aac audioconvert";
    for (what, elements) in [
        ("reading MP4 and Matroska with H.264 and AAC", reading),
        ("writing video, for `synth`", "x264enc mp4mux videoscale"),
    ] {
        let finding = match elements.split(' ').find(|element| !has_element(element)) {
            Some(missing) => Finding::Broken(format!("`{missing}` is missing; {INSTALL_HELP}")),
            None => Finding::Works("the plugins are installed".to_owned()),
        };
        checks.report(what, finding)?;
    }
    Ok(())
}
