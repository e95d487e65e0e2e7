// Reads the page again from the server, and the parts of it that are read by themselves.

import { morph, morphChildren } from "./morph.js";

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function read(url) {
  const response = await fetch(url);
  if (!response.headers.get("content-type")?.startsWith("text/html")) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(fresh);
  return { fresh, ok: response.ok };
}

function sayWhy(within, refused) {
  within.querySelector(".why").textContent = (refused && refused.getElementById("why")?.textContent) || "";
}

export function localiseTimes(within) {
  const language = document.documentElement.lang;
  for (const time of all("time", within)) {
    const at = new Date(time.dateTime);
    const day = at.toDateString() === new Date().toDateString() ? {} : { dateStyle: "short" };
    time.textContent = at.toLocaleString(language, { ...day, timeStyle: "short" });
  }
}

// Whether it could be read. If not, the page stays as it was, with all that is typed in it, and says so.
export async function readPage() {
  const url = location.href;
  const { fresh, ok } = await read(url).catch(() => ({}));
  document.getElementById("stale").hidden = Boolean(ok);
  sayWhy(document.getElementById("stale"), !ok && fresh);
  if (ok && url === location.href) {
    document.title = fresh.title;
    morph(document.getElementById("page"), fresh.getElementById("page"));
    readNewParts();
  }
  return Boolean(ok);
}

export function readNewParts() {
  all("[data-part][data-state=loading]")
    .filter((part) => !part.reading && !part.closest("details:not([open])"))
    .forEach(readPart);
}

export async function readPart(part) {
  part.again = part.reading;
  if (part.reading) return;
  part.reading = true;
  const { fresh, ok } = await read(part.dataset.part).catch(() => ({}));
  if (ok) morphChildren(part.querySelector(".read"), fresh.body);
  sayWhy(part, !ok && fresh);
  part.dataset.state = ok ? "read" : "failed";
  part.reading = false;
  if (part.again) readPart(part);
}
