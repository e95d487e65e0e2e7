// Follows the project's events: the page is read again after each burst, and replies are shown as they are written.

import { all, readPage, readPart } from "./page.js";

const PAUSE_MS = 200;
const RETRY_MS = 2000;
const ENDS_A_REPLY = new Set(["agent.replied", "turn.ended", "turn.stopped", "run.stopped"]);

let pieces = [];
const written = new Map(); // by agent, the position up to which its pieces are in the log
const dueParts = new Set();
let stream;
let reading = false;
let due = false;

export async function refresh() {
  due = true;
  if (reading) return;
  reading = true;
  while (due) {
    due = false;
    const before = new Map(written);
    const began = performance.now();
    const read = await readPage();
    // The server renders on the loop that runs the agents, so a slow page is asked for less often.
    const pause = Math.min(Math.max(PAUSE_MS, 4 * (performance.now() - began)), RETRY_MS);
    if (read) pieces = pieces.filter(({ agent, after }) => after >= Math.max(before.get(agent) ?? 0, before.get("") ?? 0));
    else due = true;
    showPieces();
    dueParts.forEach(readPart);
    dueParts.clear();
    await new Promise((resolve) => setTimeout(resolve, read ? pause : RETRY_MS));
  }
  reading = false;
}

function showPieces() {
  for (const place of all("[data-live]")) {
    const own = pieces.filter((piece) => piece.agent === place.dataset.live);
    place.textContent = own.map((piece) => piece.text).join("");
  }
}

function onEntry({ type, actor, position }) {
  if (ENDS_A_REPLY.has(type)) written.set(type.endsWith(".stopped") ? "" : actor, position);
  for (const part of all("[data-after]")) if (new RegExp(part.dataset.after).test(type)) dueParts.add(part);
  if (type === "run.stopped") setTimeout(refresh, 1000); // the run lets go just after it has recorded this
  refresh();
}

// A browser has few connections to a host, so a page that is out of sight gives its own up.
export function follow() {
  const missedEvents = Boolean(stream);
  stream?.close();
  if (document.hidden) return;
  const own = (stream = new EventSource(`${document.body.dataset.api}/events?after=now`));
  own.onopen = () => {
    document.body.dataset.connected = "";
    pieces = [];
    if (missedEvents) for (const part of all("[data-after]")) dueParts.add(part);
    refresh();
  };
  own.onmessage = (message) => onEntry(JSON.parse(message.data));
  own.addEventListener("text", (message) => {
    pieces.push(JSON.parse(message.data));
    showPieces();
  });
  own.onerror = () => {
    delete document.body.dataset.connected;
    own.close();
    refresh();
    setTimeout(() => own === stream && follow(), RETRY_MS);
  };
}
