"""What a server says of its recordings and runs."""

from dataclasses import dataclass

from .v1 import scanpath_pb2 as pb


@dataclass(frozen=True)
class Recording:
    name: str
    streams: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    """A run as it was when the server answered."""

    id: str
    graph: str
    recording: str
    # `running` or `paused`; after its end `completed`, `stopped`, `failed` or `interrupted`.
    state: str
    error: str
    # How far in the recording it has come, in seconds.
    position: float
    # Each stream's name, with the kind of its messages.
    streams: dict[str, str]
    # For each node that has left something out, how many of what.
    dropped: dict[str, dict[str, int]]


def outcome_name(outcome: int) -> str:
    return pb.Outcome.Name(outcome).removeprefix("OUTCOME_") if outcome in pb.Outcome.values() else "FAILED"


def run_of(sent: pb.Run) -> Run:
    going = "paused" if sent.state == pb.RUN_STATE_PAUSED else "running"
    return Run(
        id=sent.id,
        graph=sent.graph,
        recording=sent.recording,
        state=outcome_name(sent.outcome).lower() if sent.outcome else going,
        error=sent.error,
        position=sent.position,
        streams={stream.name: stream.kind for stream in sent.streams},
        dropped={node.name: dict(node.dropped) for node in sent.nodes if node.dropped},
    )
