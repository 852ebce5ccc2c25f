// What the server sends, and what the page makes of it. Times are seconds on the recording clock.

type Pair = [number, number];
/** Left, top, width and height, in the pixels of the camera's whole frame. */
type Box = [number, number, number, number];

interface Run {
  id: string;
  graph: string;
  recording: string;
  state: number;
  outcome: number;
  error: string;
  speed: number;
  start: number;
  position: number;
  started_at: number;
  ended_at: number;
  live: boolean;
  params: Record<string, string>;
  streams: { name: string; kind: string; stored: boolean }[];
  nodes: GraphNode[];
  edges: GraphEdge[];
}

interface GraphNode {
  name: string;
  busy: number;
  dropped: Record<string, number>;
  filtered: Record<string, number>;
}

interface GraphEdge {
  writer: string;
  reader: string;
  passed: number;
  queued: number;
  dropped: number;
}

interface ServerInfo {
  graphs: string[];
  params: { graph: string; name: string; default_value: string; help: string; choices: string[] }[];
  hasToken: boolean;
  canWrite: boolean;
}

interface ListedRecording {
  name: string;
  streams: string[];
  date: number | null;
  fault: string | null;
  warning: string | null;
}

interface StudySummary {
  id: string;
  folder: string;
  graph: string;
  params: Record<string, string>;
  startedAt: number;
  count: number;
  isRunning: boolean;
}

interface Study extends StudySummary {
  recordings: { name: string; inLibrary: string; state: string; notes: string[] }[];
  error: string | null;
  revision: number[];
  files: string[];
  /** Absent while it runs, and if its graph labels nothing. */
  labels?: {
    counts: [string, number][];
    choices: string[];
    /** The choices, and the other labels that people have given. */
    names: string[];
    canTeach: boolean;
    answers: number;
    audit: { drawn: number; size: number; answered: number; verdict: string | null };
  };
}

/** A fixation of a study. An empty label or answer is none of the labels. */
interface Tile {
  recording: string;
  time: number;
  /** It is `null` in an audit. */
  label: string | null;
  probability: number | null;
  answer: string | null;
  isFixed: boolean;
}

interface Trial {
  start: number;
  end: number;
  picture: string | null;
  variables: [string, string][];
}

interface Track {
  name: string;
  kind: "camera" | "sound" | "signal";
  described: string | null;
  gaze: {
    described: string;
    offset: number | null;
    shift: Pair | null;
    written: [number, Pair] | null;
  } | null;
}

/** Polygons in fractions of the whole frame, at their times. */
interface Drawing {
  name: string;
  shown: Pair;
  key_frames: [number, Pair[]][];
}

interface About {
  tracks: Track[];
  areas: Drawing[];
  files: Record<string, number>;
  end?: number | null;
  /** The files that show what the recording now hides. */
  withheld?: string[];
  /** For each stream of events or captions, the recording's stream that it was made from. */
  madeFrom?: Record<string, string>;
  hasLabelNode?: boolean;
  choices?: string[];
  teachers?: Teachers;
  usesCorrections?: boolean;
  isInferred?: boolean;
  isLost?: boolean;
  canCorrect?: boolean;
}

/** Whose corrected labels a run learns from. */
type Teachers = "none" | "own" | "all";

/** A message of any stored stream, or an utterance. */
interface Item {
  stream: string;
  kind: "caption" | "event" | "speech" | "record" | "notice";
  start: number;
  end: number;
  /** A caption's words, a label, an event's kind, what was said, a notice, or a record's JSON. */
  text: string;
  /** A caption's class, a speaker, or a notice's level. */
  tag?: string;
  certainty?: number;
  /** A fixation's, in fractions of the whole frame. */
  place?: Pair;
  words?: { text: string; probability: number }[];
  /** Whether an utterance is over. */
  isLast?: boolean;
}

interface Stream {
  name: string;
  kind: string;
  /** In order of their starts. */
  items: Item[];
  longest: number;
  isLabelled: boolean;
  /** The names of the fields that its records have. */
  fields: Set<string>;
  /** How far its items have been moved with the gaze, from where the run put them. */
  later: number;
}

interface Outline {
  until?: number | null;
  withoutGaze?: Pair[];
  channels?: string[];
  count?: number;
  low?: (number | null)[];
  high?: (number | null)[];
}

/** A sample's time, its place in the whole frame, and its viewer if there are several. */
type Sample = [number, number, number, string?];

interface Frame {
  time: number;
  end: number;
  number: number;
  bytes: number;
  whole: Pair;
  /** What the graph kept of the whole frame. */
  part: Box;
  sigma: number | null;
  gaze: Sample[];
  /** Their names, if there are several. */
  viewers?: string[] | null;
}

interface Segment {
  frames?: Frame[];
  /** The one frame that the payload is a JPEG of, while the second is being made. */
  still?: Frame;
  rate?: number;
  samples?: [number, (number | null)[]][];
  payload: ArrayBuffer;
}

/** What a camera has for a moment: a frame with its picture, or else a reason. */
interface Sight {
  frame?: Frame;
  picture?: VideoFrame | ImageBitmap;
  why?: string;
}

type Correction =
  | { kind: "label"; time: number; label: string; place: Pair | null; lasts?: number }
  | { kind: "caption"; start: number; end: number; class: string; text: string }
  | { kind: "area"; name: string; is_ellipse: boolean; at: Pair; size: Pair; whole: Pair }
  | { kind: "region"; stream: string; at: Pair; size: Pair; whole?: Pair }
  | { kind: "gaze"; stream: string; offset: number | null; shift: Pair | null };

interface Change {
  id: number;
  key: string;
  value: Correction | null;
  /** For a label or a caption: its time in each of the run's streams that it holds for. */
  times: Record<string, number>;
}
