use std::sync::Arc;

use scanpath_engine::graph::Carries;
use scanpath_models::captions::clip::Saliency;
use scanpath_models::package::ModelName;
use scanpath_models::package::shared::Shared;

use crate::operator::typed::*;

pub struct PredictMaps {
    model: ModelName,
    always: bool,
}

impl Operator for PredictMaps {
    const NAME: &str = "saliency";
    const ABOUT: &str = "Predicts where a viewer would look, for windows in which no sampled frame has an \
                         attention map. Later nodes use the predicted maps as they would use real ones.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let model =
            keys.or("model", "ultrasound", "`ultrasound`, or the folder of a package with a saliency model.");
        Saliency::check(&model).unwrap_or_else(|fault| keys.reject("model", &fault));
        let always = keys.or("always", "false", "Whether predicted maps replace real ones too.");
        let windows = InputPort::new("windows", &[Kind::Windows]).gives(Carries::Map);
        let declaration = Declaration::new().input(windows).output(Kind::Windows);
        (Self { model, always }, declaration.runs_a_model().when_slow(WhenSlow::NewestIfLive))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let package = self.model.package()?;
        let device = setup.inputs.device.get()?;
        let model = Shared::get(&package, (), device, || Saliency::load(&package, device))?;
        Ok(Behaviour::thread(Predictor { model, always: self.always }))
    }
}

struct Predictor {
    model: Shared<Saliency>,
    always: bool,
}

impl Processor for Predictor {
    type Input = Arc<Window>;

    fn message(&mut self, _: usize, window: Arc<Window>, out: &mut Output) -> Result<()> {
        let has_map =
            window.frames.iter().flat_map(|frame| &frame.attention).any(|map| !map.marks.is_empty());
        if has_map && !self.always {
            out.emit(Message::Window(window));
        } else {
            let predicted = Some(self.model.lock().predict(&window)?);
            out.emit(Window { predicted, ..Arc::unwrap_or_clone(window) });
        }
        Ok(())
    }
}

#[test]
fn maps_are_predicted_only_for_a_window_that_has_none() {
    let window = |marks: Vec<[u32; 2]>| {
        let attention =
            Some(scanpath_engine::data::Attention::new(marks, Size::new(100, 50), 5.0, Size::new(8, 8)));
        let frames = vec![Frame { attention, ..Frame::sample(0, 0, 40) }; 12];
        (0, Window::new(Time::ZERO..Time::from_millis(40), frames, Size::new(224, 224)).unwrap().into())
    };
    let out = crate::operator::testing::run::<PredictMaps>("{}", [window(vec![[1, 1]]), window(Vec::new())]);
    let counts = |window: Arc<Window>| window.predicted.as_ref().map(|predicted| predicted.maps().count());
    assert_eq!(Vec::from_iter(out.emitted(0).into_iter().map(counts)), [None, Some(12)]);
}
