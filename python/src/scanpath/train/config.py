"""A training run's settings. docs/training.md describes each key."""

import difflib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from .messages import InputError

PRESETS = ("default", "paper", "one-frame")
MAX_BYTES = 1 << 20

Count = Annotated[int, Field(ge=1, le=100_000)]
Width = Annotated[int, Field(ge=1, le=4096)]
Share = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Curriculum = Literal["NC", "DC", "I1-CF-DC", "T1-CF-DC", "adaptive"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def as_people_type(cls, value: object, info: ValidationInfo) -> object:
        """Takes a choice in any letter case, and one value for a list of one."""
        kind = cls.model_fields[info.field_name or ""].annotation
        if get_origin(kind) is Literal:
            return next(
                (known for known in get_args(kind) if str(known).lower() == str(value).lower()), value
            )
        return [value] if get_origin(kind) is list and isinstance(value, str | int) else value


class Fit(Section):
    epochs: Count = 30
    patience: Count = 28
    batch: Count = 8
    learning_rate: Positive = 0.005
    weight_decay: Share = 0.01
    schedule: Literal["constant", "cosine"] = "cosine"


class Augment(Section):
    rotate: Annotated[float, Field(ge=0, le=180)] = 30
    mirror: bool = True
    zoom: Share = 0
    light: Share = 0
    shrink: Annotated[float, Field(ge=1, le=10)] = 1
    scanner: Fraction = 0


class Backbone(Section):
    name: str = "resnet18.a1_in1k"
    stage: int = -2
    pretrained: bool = True
    size: Annotated[int, Field(ge=16, le=4096)] = 160
    grey: bool = True
    mask: list[tuple[Fraction, Fraction, Fraction, Fraction]] = []


class Tuning(Fit):
    enabled: bool = False
    fixed: list[str] = []
    most_per_recording: Count = 100_000
    decoys: Share = 0.1
    epochs: Count = 16
    batch: Count = 32
    learning_rate: Positive = 0.001


class Recogniser(Tuning):
    backbone: Backbone = Backbone()
    augment: Augment = Augment()
    passes: Count = 1
    bfloat16: bool = False
    quantise: bool = False


class Features(Section):
    cache: bool = True
    augmented: Annotated[int, Field(ge=0, le=1000)] = 0


class Video(Section):
    reduce: Width | None = 16
    channels: Width = 16
    pool: Literal["flatten", "mean"] = "mean"
    dense: Width = 64


class Classifier(Fit):
    sees: Literal["clip", "middle"] = "clip"
    tolerance: Positive | None = 2.0
    epochs: Count = 20


class Saliency(Fit):
    export: bool = False
    channels: Width = 16
    epochs: Count = 20


class Captioner(Fit):
    epochs: Count = 100
    shared: bool = False
    min_patients: Annotated[int, Field(ge=1)] = 2
    embedding: Width = 64
    word2vec: Path | None = None
    bert: str | None = None
    hidden: Width = 64
    dropout: Share = 0.2
    alpha: Positive = 0.25
    gamma: Annotated[float, Field(ge=0)] = 2
    curriculum: Curriculum = "NC"


class Evaluation(Section):
    folds: Annotated[int, Field(ge=2)] | None = None
    test: list[Path] = []
    keep_back: list[str] = []
    seeds: list[Seed] = []
    beam: Annotated[int, Field(ge=1, le=100)] = 3
    swap_gaze: bool | Literal["same-picture"] = False
    variants: dict[str, dict[str, Any]] = {}


class Config(Section):
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1)] | None = None
    about: str | None = None
    data: list[Path] = [Path("dataset")]
    seed: Seed = 0
    validation: Share = 0.15
    gaze: Literal["GL", "RG", "PG"] = "RG"
    frames: Annotated[int, Field(ge=1, le=1000)] | None = None
    half: bool = False
    quantise: bool = False
    augment: Augment = Augment()
    backbone: Backbone = Backbone()
    tuning: Tuning = Tuning()
    recogniser: Recogniser = Recogniser()
    features: Features = Features()
    video: Video = Video()
    classifier: Classifier = Classifier()
    saliency: Saliency = Saliency()
    captioner: Captioner = Captioner()
    evaluation: Evaluation = Evaluation()

    def changed(self, changes: Mapping[str, Any], place: str) -> Self:
        """With each dotted key given a new value. An error says that they came from `place`."""
        fields = self.model_dump()
        _merge(fields, changes)
        try:
            return self.model_validate(fields)
        except ValidationError as error:
            raise InputError(_faults([f"{place}: {_describe(fault)}" for fault in error.errors()])) from None


def _merge(fields: dict[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        first, dot, rest = str(key).partition(".")
        value = {rest: value} if dot else value
        if isinstance(value, dict) and isinstance(fields.get(first), dict) and first != "variants":
            _merge(fields[first], value)
        else:
            fields[first] = value


def _faults(messages: list[str]) -> str:
    return "\nerror: ".join(messages)


def _describe(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if key == "version":
        return "this scanpath-train reads configs of version 1; a later one needs an update"
    if fault["type"] != "extra_forbidden":
        return f"bad `{key or 'config'}`: {fault['msg']}"
    owner: Any = Config
    for part in fault["loc"][:-1]:
        owner = owner.model_fields[part].annotation
    known = list(owner.model_fields)
    near = difflib.get_close_matches(str(fault["loc"][-1]).lower(), known, 1)
    return f"unknown key `{key}`; " + (
        f"did you mean `{near[0]}`?" if near else f"expected one of {', '.join(known)}"
    )


class _Loader(yaml.SafeLoader):
    """PyYAML would let the last of two equal keys win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{place}:{line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{place}: it is not YAML in UTF-8: {error}") from None


def _line_of(text: bytes, keys: tuple[int | str, ...]) -> int:
    node, line = yaml.compose(text), 0
    for wanted in keys:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
            if key.value == wanted:
                node, line = value, key.start_mark.line
    return line + 1


def load(name: str) -> Config:
    """The preset `name`, or else the file."""
    path = resources.files(__package__) / "presets" / f"{name}.yaml" if name in PRESETS else Path(name)
    if not path.is_file():
        raise InputError(
            f"`{name}` is neither a file nor one of {', '.join(PRESETS)}; give a data set with --data"
        )
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{name}: it is over the limit of 1 MiB")
    try:
        return Config.model_validate(parse(text, name))
    except ValidationError as error:
        faults = [f"{name}:{_line_of(text, fault['loc'])}: {_describe(fault)}" for fault in error.errors()]
        raise InputError(_faults(faults)) from None
