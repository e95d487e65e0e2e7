import { call, nameFiles, say, submit } from "./commands.js";
import { follow, refresh } from "./live.js";
import { all, localiseTimes, readNewParts, readPart } from "./page.js";

const { api, root, heartbeat } = document.body.dataset;

function on(type, selector, handle) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener, true);
}

on("submit", "form[data-verb]", (form, event) => {
  event.preventDefault();
  submit(form, event.submitter);
});
on("keydown", "textarea", (field, event) => {
  const sends = event.ctrlKey || event.metaKey || (field.form.hasAttribute("data-eager") && !event.shiftKey);
  if (event.key !== "Enter" || !sends || event.isComposing) return;
  event.preventDefault();
  field.form.requestSubmit();
});
on("keydown", "details.ask[open]", (details, event) => {
  if (event.key !== "Escape") return;
  details.open = false;
  details.querySelector("summary").focus();
});
on("toggle", "details", (details) => {
  if (details.open && details.matches(".ask")) details.querySelector("textarea")?.focus();
  readNewParts();
});
// The chat follows whoever is at work, until the person begins a message to one of them.
on("input", "[data-pins]", (form) => history.replaceState(null, "", form.dataset.pins));
on("change", "input[type=file]", (field) => nameFiles(field.form));
on("click", "a[data-in-place]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  refresh();
});
on("click", "[data-reread]", (button) => readPart(button.closest("[data-part]")));
on("click", "#alert button", () => say(""));
on("change", "#language", ({ value }) =>
  call("PUT", `${root}/language/${value}`).then(
    () => location.reload(),
    (error) => say(error.message),
  ),
);

localiseTimes(document);
if (api) {
  readNewParts();
  follow();
  document.addEventListener("visibilitychange", follow);
  addEventListener("focus", () => all("[data-after]").forEach(readPart));
}
if (heartbeat) new Worker(new URL("heartbeat.js", import.meta.url)).postMessage(heartbeat);
