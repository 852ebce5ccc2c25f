from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_COMPLETED: _ClassVar[Outcome]
    OUTCOME_STOPPED: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_INTERRUPTED: _ClassVar[Outcome]

class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACTION_UNSPECIFIED: _ClassVar[Action]
    ACTION_PAUSE: _ClassVar[Action]
    ACTION_RESUME: _ClassVar[Action]
    ACTION_STOP: _ClassVar[Action]

class RunState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RUN_STATE_UNSPECIFIED: _ClassVar[RunState]
    RUN_STATE_RUNNING: _ClassVar[RunState]
    RUN_STATE_PAUSED: _ClassVar[RunState]
    RUN_STATE_ENDED: _ClassVar[RunState]

class Clock(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLOCK_UNSPECIFIED: _ClassVar[Clock]
    CLOCK_OWN: _ClassVar[Clock]
    CLOCK_UNIX: _ClassVar[Clock]
    CLOCK_ARRIVAL: _ClassVar[Clock]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_COMPLETED: Outcome
OUTCOME_STOPPED: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_INTERRUPTED: Outcome
ACTION_UNSPECIFIED: Action
ACTION_PAUSE: Action
ACTION_RESUME: Action
ACTION_STOP: Action
RUN_STATE_UNSPECIFIED: RunState
RUN_STATE_RUNNING: RunState
RUN_STATE_PAUSED: RunState
RUN_STATE_ENDED: RunState
CLOCK_UNSPECIFIED: Clock
CLOCK_OWN: Clock
CLOCK_UNIX: Clock
CLOCK_ARRIVAL: Clock

class SubscribeCaptionsRequest(_message.Message):
    __slots__ = ("run", "after_seq", "stream", "notices_after_seq")
    RUN_FIELD_NUMBER: _ClassVar[int]
    AFTER_SEQ_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    NOTICES_AFTER_SEQ_FIELD_NUMBER: _ClassVar[int]
    run: str
    after_seq: int
    stream: str
    notices_after_seq: int
    def __init__(self, run: _Optional[str] = ..., after_seq: _Optional[int] = ..., stream: _Optional[str] = ..., notices_after_seq: _Optional[int] = ...) -> None: ...

class CaptionEvent(_message.Message):
    __slots__ = ("caption", "progress", "gap", "end", "notice", "run")
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    caption: Caption
    progress: Progress
    gap: Gap
    end: End
    notice: Notice
    run: str
    def __init__(self, caption: _Optional[_Union[Caption, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., gap: _Optional[_Union[Gap, _Mapping]] = ..., end: _Optional[_Union[End, _Mapping]] = ..., notice: _Optional[_Union[Notice, _Mapping]] = ..., run: _Optional[str] = ...) -> None: ...

class Caption(_message.Message):
    __slots__ = ("seq", "start", "end", "text", "words", "gaze_coverage", "model", "stream", "made_at", "by", "looks")
    SEQ_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    GAZE_COVERAGE_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    CLASS_FIELD_NUMBER: _ClassVar[int]
    MADE_AT_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    LOOKS_FIELD_NUMBER: _ClassVar[int]
    seq: int
    start: float
    end: float
    text: str
    words: _containers.RepeatedCompositeFieldContainer[Word]
    gaze_coverage: float
    model: str
    stream: str
    made_at: float
    by: str
    looks: _containers.RepeatedCompositeFieldContainer[Look]
    def __init__(self, seq: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., text: _Optional[str] = ..., words: _Optional[_Iterable[_Union[Word, _Mapping]]] = ..., gaze_coverage: _Optional[float] = ..., model: _Optional[str] = ..., stream: _Optional[str] = ..., made_at: _Optional[float] = ..., by: _Optional[str] = ..., looks: _Optional[_Iterable[_Union[Look, _Mapping]]] = ..., **kwargs) -> None: ...

class Look(_message.Message):
    __slots__ = ("start", "end", "label")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    label: str
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., label: _Optional[str] = ...) -> None: ...

class Word(_message.Message):
    __slots__ = ("text", "probability")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    text: str
    probability: float
    def __init__(self, text: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("bound",)
    BOUND_FIELD_NUMBER: _ClassVar[int]
    bound: float
    def __init__(self, bound: _Optional[float] = ...) -> None: ...

class Gap(_message.Message):
    __slots__ = ("first_seq", "last_seq")
    FIRST_SEQ_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    first_seq: int
    last_seq: int
    def __init__(self, first_seq: _Optional[int] = ..., last_seq: _Optional[int] = ...) -> None: ...

class End(_message.Message):
    __slots__ = ("outcome", "error", "last_seq")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    error: str
    last_seq: int
    def __init__(self, outcome: _Optional[_Union[Outcome, str]] = ..., error: _Optional[str] = ..., last_seq: _Optional[int] = ...) -> None: ...

class SubscribeRequest(_message.Message):
    __slots__ = ("run", "after_seq", "stream", "omit_maps", "notices_after_seq", "jpeg")
    RUN_FIELD_NUMBER: _ClassVar[int]
    AFTER_SEQ_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    OMIT_MAPS_FIELD_NUMBER: _ClassVar[int]
    NOTICES_AFTER_SEQ_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    run: str
    after_seq: int
    stream: str
    omit_maps: bool
    notices_after_seq: int
    jpeg: bool
    def __init__(self, run: _Optional[str] = ..., after_seq: _Optional[int] = ..., stream: _Optional[str] = ..., omit_maps: _Optional[bool] = ..., notices_after_seq: _Optional[int] = ..., jpeg: _Optional[bool] = ...) -> None: ...

class SubscribeResponse(_message.Message):
    __slots__ = ("run", "seq", "progress", "gap", "end", "caption", "frame", "gaze", "audio", "event", "word", "window", "record", "signal", "notice")
    RUN_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    run: str
    seq: int
    progress: Progress
    gap: Gap
    end: End
    caption: Caption
    frame: Frame
    gaze: Gaze
    audio: Audio
    event: Event
    word: SpokenWord
    window: Window
    record: Record
    signal: Signal
    notice: Notice
    def __init__(self, run: _Optional[str] = ..., seq: _Optional[int] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., gap: _Optional[_Union[Gap, _Mapping]] = ..., end: _Optional[_Union[End, _Mapping]] = ..., caption: _Optional[_Union[Caption, _Mapping]] = ..., frame: _Optional[_Union[Frame, _Mapping]] = ..., gaze: _Optional[_Union[Gaze, _Mapping]] = ..., audio: _Optional[_Union[Audio, _Mapping]] = ..., event: _Optional[_Union[Event, _Mapping]] = ..., word: _Optional[_Union[SpokenWord, _Mapping]] = ..., window: _Optional[_Union[Window, _Mapping]] = ..., record: _Optional[_Union[Record, _Mapping]] = ..., signal: _Optional[_Union[Signal, _Mapping]] = ..., notice: _Optional[_Union[Notice, _Mapping]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("time", "number", "width", "height", "gaze", "map", "signals", "events", "views", "jpeg")
    class SignalsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Signals
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Signals, _Mapping]] = ...) -> None: ...
    class EventsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Events
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Events, _Mapping]] = ...) -> None: ...
    class ViewsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: View
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[View, _Mapping]] = ...) -> None: ...
    TIME_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    time: float
    number: int
    width: int
    height: int
    gaze: _containers.RepeatedCompositeFieldContainer[Gaze]
    map: Map
    signals: _containers.MessageMap[str, Signals]
    events: _containers.MessageMap[str, Events]
    views: _containers.MessageMap[str, View]
    jpeg: bytes
    def __init__(self, time: _Optional[float] = ..., number: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., gaze: _Optional[_Iterable[_Union[Gaze, _Mapping]]] = ..., map: _Optional[_Union[Map, _Mapping]] = ..., signals: _Optional[_Mapping[str, Signals]] = ..., events: _Optional[_Mapping[str, Events]] = ..., views: _Optional[_Mapping[str, View]] = ..., jpeg: _Optional[bytes] = ...) -> None: ...

class Signals(_message.Message):
    __slots__ = ("samples",)
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    samples: _containers.RepeatedCompositeFieldContainer[Signal]
    def __init__(self, samples: _Optional[_Iterable[_Union[Signal, _Mapping]]] = ...) -> None: ...

class Events(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ("number",)
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    number: int
    def __init__(self, number: _Optional[int] = ...) -> None: ...

class Signal(_message.Message):
    __slots__ = ("time", "channels", "values")
    TIME_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    time: float
    channels: _containers.RepeatedScalarFieldContainer[str]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, time: _Optional[float] = ..., channels: _Optional[_Iterable[str]] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class Notice(_message.Message):
    __slots__ = ("seq", "time", "level", "code", "node", "text", "count")
    SEQ_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    seq: int
    time: float
    level: str
    code: str
    node: str
    text: str
    count: int
    def __init__(self, seq: _Optional[int] = ..., time: _Optional[float] = ..., level: _Optional[str] = ..., code: _Optional[str] = ..., node: _Optional[str] = ..., text: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class Map(_message.Message):
    __slots__ = ("width", "height", "values")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    values: bytes
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., values: _Optional[bytes] = ...) -> None: ...

class Gaze(_message.Message):
    __slots__ = ("time", "x", "y", "pupil", "kind", "label", "viewer")
    TIME_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    PUPIL_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    VIEWER_FIELD_NUMBER: _ClassVar[int]
    time: float
    x: float
    y: float
    pupil: float
    kind: str
    label: str
    viewer: str
    def __init__(self, time: _Optional[float] = ..., x: _Optional[float] = ..., y: _Optional[float] = ..., pupil: _Optional[float] = ..., kind: _Optional[str] = ..., label: _Optional[str] = ..., viewer: _Optional[str] = ...) -> None: ...

class Audio(_message.Message):
    __slots__ = ("time", "rate", "samples")
    TIME_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    time: float
    rate: int
    samples: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, time: _Optional[float] = ..., rate: _Optional[int] = ..., samples: _Optional[_Iterable[float]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("start", "end", "kind", "x", "y", "label", "probability", "by", "pupil", "amplitude", "peak_speed", "direction")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    PUPIL_FIELD_NUMBER: _ClassVar[int]
    AMPLITUDE_FIELD_NUMBER: _ClassVar[int]
    PEAK_SPEED_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    kind: str
    x: float
    y: float
    label: str
    probability: float
    by: str
    pupil: float
    amplitude: float
    peak_speed: float
    direction: float
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., kind: _Optional[str] = ..., x: _Optional[float] = ..., y: _Optional[float] = ..., label: _Optional[str] = ..., probability: _Optional[float] = ..., by: _Optional[str] = ..., pupil: _Optional[float] = ..., amplitude: _Optional[float] = ..., peak_speed: _Optional[float] = ..., direction: _Optional[float] = ...) -> None: ...

class SpokenWord(_message.Message):
    __slots__ = ("start", "end", "text", "speaker")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    text: str
    speaker: str
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., text: _Optional[str] = ..., speaker: _Optional[str] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("start", "end", "frames")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    frames: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., frames: _Optional[_Iterable[int]] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("start", "end", "json")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    json: str
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., json: _Optional[str] = ...) -> None: ...

class ListRecordingsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListRecordingsResponse(_message.Message):
    __slots__ = ("recordings", "graphs", "params")
    RECORDINGS_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    recordings: _containers.RepeatedCompositeFieldContainer[Recording]
    graphs: _containers.RepeatedScalarFieldContainer[str]
    params: _containers.RepeatedCompositeFieldContainer[Param]
    def __init__(self, recordings: _Optional[_Iterable[_Union[Recording, _Mapping]]] = ..., graphs: _Optional[_Iterable[str]] = ..., params: _Optional[_Iterable[_Union[Param, _Mapping]]] = ...) -> None: ...

class Param(_message.Message):
    __slots__ = ("graph", "name", "default_value", "help", "choices")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    graph: str
    name: str
    default_value: str
    help: str
    choices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, graph: _Optional[str] = ..., name: _Optional[str] = ..., default_value: _Optional[str] = ..., help: _Optional[str] = ..., choices: _Optional[_Iterable[str]] = ...) -> None: ...

class Recording(_message.Message):
    __slots__ = ("name", "streams")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    name: str
    streams: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., streams: _Optional[_Iterable[str]] = ...) -> None: ...

class StartRunRequest(_message.Message):
    __slots__ = ("graph", "recording", "speed", "start", "end", "paused", "push", "params")
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    PUSH_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    graph: str
    recording: str
    speed: float
    start: float
    end: float
    paused: bool
    push: _containers.RepeatedScalarFieldContainer[str]
    params: _containers.ScalarMap[str, str]
    def __init__(self, graph: _Optional[str] = ..., recording: _Optional[str] = ..., speed: _Optional[float] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., paused: _Optional[bool] = ..., push: _Optional[_Iterable[str]] = ..., params: _Optional[_Mapping[str, str]] = ...) -> None: ...

class StartRunResponse(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: Run
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...

class ControlRunRequest(_message.Message):
    __slots__ = ("run", "action")
    RUN_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    run: str
    action: Action
    def __init__(self, run: _Optional[str] = ..., action: _Optional[_Union[Action, str]] = ...) -> None: ...

class ControlRunResponse(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: Run
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...

class SetParamsRequest(_message.Message):
    __slots__ = ("run", "params", "time")
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    RUN_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    run: str
    params: _containers.ScalarMap[str, str]
    time: float
    def __init__(self, run: _Optional[str] = ..., params: _Optional[_Mapping[str, str]] = ..., time: _Optional[float] = ...) -> None: ...

class SetParamsResponse(_message.Message):
    __slots__ = ("time",)
    TIME_FIELD_NUMBER: _ClassVar[int]
    time: float
    def __init__(self, time: _Optional[float] = ...) -> None: ...

class GetRunRequest(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    def __init__(self, run: _Optional[str] = ...) -> None: ...

class GetRunResponse(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: Run
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("id", "graph", "recording", "state", "outcome", "error", "speed", "start", "position", "started_at", "ended_at", "live", "streams", "nodes", "edges", "params")
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    id: str
    graph: str
    recording: str
    state: RunState
    outcome: Outcome
    error: str
    speed: float
    start: float
    position: float
    started_at: float
    ended_at: float
    live: bool
    streams: _containers.RepeatedCompositeFieldContainer[Stream]
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    edges: _containers.RepeatedCompositeFieldContainer[Edge]
    params: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[str] = ..., graph: _Optional[str] = ..., recording: _Optional[str] = ..., state: _Optional[_Union[RunState, str]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., error: _Optional[str] = ..., speed: _Optional[float] = ..., start: _Optional[float] = ..., position: _Optional[float] = ..., started_at: _Optional[float] = ..., ended_at: _Optional[float] = ..., live: _Optional[bool] = ..., streams: _Optional[_Iterable[_Union[Stream, _Mapping]]] = ..., nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ..., edges: _Optional[_Iterable[_Union[Edge, _Mapping]]] = ..., params: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Stream(_message.Message):
    __slots__ = ("name", "kind", "stored", "last_seq")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    stored: bool
    last_seq: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., stored: _Optional[bool] = ..., last_seq: _Optional[int] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("name", "received", "sent", "dropped", "busy", "filtered")
    class DroppedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class FilteredEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    RECEIVED_FIELD_NUMBER: _ClassVar[int]
    SENT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    BUSY_FIELD_NUMBER: _ClassVar[int]
    FILTERED_FIELD_NUMBER: _ClassVar[int]
    name: str
    received: int
    sent: int
    dropped: _containers.ScalarMap[str, int]
    busy: float
    filtered: _containers.ScalarMap[str, int]
    def __init__(self, name: _Optional[str] = ..., received: _Optional[int] = ..., sent: _Optional[int] = ..., dropped: _Optional[_Mapping[str, int]] = ..., busy: _Optional[float] = ..., filtered: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Edge(_message.Message):
    __slots__ = ("writer", "reader", "passed", "queued", "dropped")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    READER_FIELD_NUMBER: _ClassVar[int]
    PASSED_FIELD_NUMBER: _ClassVar[int]
    QUEUED_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    writer: str
    reader: str
    passed: int
    queued: int
    dropped: int
    def __init__(self, writer: _Optional[str] = ..., reader: _Optional[str] = ..., passed: _Optional[int] = ..., queued: _Optional[int] = ..., dropped: _Optional[int] = ...) -> None: ...

class PushRequest(_message.Message):
    __slots__ = ("run", "items", "clock", "sender", "end")
    RUN_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    run: str
    items: _containers.RepeatedCompositeFieldContainer[PushItem]
    clock: Clock
    sender: str
    end: bool
    def __init__(self, run: _Optional[str] = ..., items: _Optional[_Iterable[_Union[PushItem, _Mapping]]] = ..., clock: _Optional[_Union[Clock, str]] = ..., sender: _Optional[str] = ..., end: _Optional[bool] = ...) -> None: ...

class PushItem(_message.Message):
    __slots__ = ("source", "picture", "gaze", "audio", "signal", "event", "record")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    source: str
    picture: Picture
    gaze: Gaze
    audio: Audio
    signal: Signal
    event: Event
    record: Record
    def __init__(self, source: _Optional[str] = ..., picture: _Optional[_Union[Picture, _Mapping]] = ..., gaze: _Optional[_Union[Gaze, _Mapping]] = ..., audio: _Optional[_Union[Audio, _Mapping]] = ..., signal: _Optional[_Union[Signal, _Mapping]] = ..., event: _Optional[_Union[Event, _Mapping]] = ..., record: _Optional[_Union[Record, _Mapping]] = ...) -> None: ...

class Picture(_message.Message):
    __slots__ = ("time", "jpeg", "rgb", "width", "height")
    TIME_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    RGB_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    time: float
    jpeg: bytes
    rgb: bytes
    width: int
    height: int
    def __init__(self, time: _Optional[float] = ..., jpeg: _Optional[bytes] = ..., rgb: _Optional[bytes] = ..., width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...

class PushResponse(_message.Message):
    __slots__ = ("dropped", "time")
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    dropped: _containers.RepeatedCompositeFieldContainer[Dropped]
    time: float
    def __init__(self, dropped: _Optional[_Iterable[_Union[Dropped, _Mapping]]] = ..., time: _Optional[float] = ...) -> None: ...

class Dropped(_message.Message):
    __slots__ = ("source", "code", "what", "count")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    WHAT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    source: str
    code: str
    what: str
    count: int
    def __init__(self, source: _Optional[str] = ..., code: _Optional[str] = ..., what: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...
