// The pictures, with the clock, the subtitles and the controls that go with them.

import { addressOf, readAddress } from "../address.js";
import { byId, clock, hasEnded, inputById } from "../common.js";
import { follow, openPlayer, player, setPlaying, stepFrames } from "../media/player.js";
import { Screen } from "../media/screen.js";
import { corrected, correctionOf } from "./corrections.js";
import { openDrawing } from "./drawing.js";
import { setFrameSize } from "./editor.js";
import { captions, choose, chosenNow, current } from "./selection.js";
import { hear, state, tell, tracksOf } from "./state.js";
import { during, saidDuring, streams } from "./streams.js";

function setText(/** @type {string} */ id, /** @type {string} */ text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showText() {
  const { shown, sights } = player;
  const stream = captions();
  const caption = stream && current(stream, shown);
  setText("clock", clock(shown, 3));
  setText("frame", sights[0]?.frame ? `frame ${sights[0].frame.number}` : "");
  setText("captioned", caption ? corrected(caption).text : "");
  byId("captioned").dataset.source = caption && correctionOf(caption) ? "corrected" : "model";
  setText("spoken", saidDuring(shown));
  const hasLines = [...streams.values()].some(
    ({ kind, items }) => ["captions", "words"].includes(kind) && items.length,
  );
  byId("subtitles").hidden = byId("show-subtitles").hidden = !hasLines;
}

function showControls() {
  const isBehind = player.shown !== player.wanted;
  byId("stage").classList.toggle("behind", isBehind);
  setText("behind", isBehind ? `Loading ${clock(player.wanted, 3)}…` : "");
  setText("play", player.isPlaying ? "Hold" : "Play");
  Object.assign(byId("follow"), { hidden: hasEnded(state.run), ariaPressed: String(player.isFollowing) });
  if (byId("speed") !== document.activeElement) inputById("speed").value = String(player.speed);
}

/** The address names the chosen item too, if others overlap it. */
function addressNow() {
  const item = chosenNow();
  const stream = item && streams.get(item.stream);
  if (!item || !stream || during(stream, player.wanted).length < 2) return addressOf(state.id, player.wanted);
  return addressOf(state.id, player.wanted, { in: stream.name, item: String(stream.items.indexOf(item)) });
}

/** Goes to the moment in the address, or else to `otherwise`. */
export function goToAddress(/** @type {number} */ otherwise) {
  const { time = otherwise, fields } = readAddress();
  choose(streams.get(fields.get("in") ?? "")?.items[Number(fields.get("item"))], time);
}

/** The address follows the player, but not so often that the browser refuses. */
function keepAddress() {
  let timer = 0;
  const write = () => {
    timer = 0;
    if (readAddress().id !== state.id) return;
    history.replaceState(null, "", player.isFollowing ? `#${state.id}` : addressNow());
  };
  hear(["time"], () => {
    if (!timer) timer = setTimeout(write, 350);
  });
  addEventListener("hashchange", () => readAddress().id === state.id && goToAddress(player.wanted));
}

export function openStage() {
  const screens = tracksOf("camera").map((track, index) => new Screen(track, index === 0));
  byId("no-video").hidden = screens.length > 0;
  openDrawing(screens);
  openPlayer(() => {
    for (const [index, screen] of screens.entries()) screen.draw(player.sights[index], player.shown);
    if (screens[0]?.frame) setFrameSize(screens[0].frame.whole);
    showText();
  });
  hear(["time"], showControls);
  keepAddress();

  byId("play").onclick = () => setPlaying(!player.isPlaying);
  byId("back").onclick = () => stepFrames(-1);
  byId("forward").onclick = () => stepFrames(1);
  byId("follow").onclick = follow;
  byId("speed").oninput = () => {
    if (inputById("speed").value && inputById("speed").checkValidity()) {
      Object.assign(player, { speed: Number(inputById("speed").value), isFollowing: false });
    }
  };
  byId("mute").hidden = !tracksOf("sound").length;
  for (const toggle of ["mute", "show-heat", "show-gaze", "show-areas"].map(byId)) {
    toggle.onclick = () => {
      toggle.ariaPressed = String(toggle.ariaPressed !== "true");
      player.isMuted = byId("mute").ariaPressed !== "true";
      tell("media");
    };
  }
}
