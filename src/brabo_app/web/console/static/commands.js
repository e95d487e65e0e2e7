// Sends a form to its route of the JSON API. A refusal is shown, and what was typed stays.

import { refresh } from "./live.js";
import { all } from "./page.js";

export function say(text) {
  const alert = document.getElementById("alert");
  alert.querySelector("p").textContent = text;
  alert.hidden = !text;
}

export async function call(verb, url, body) {
  const request = { method: verb, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, request).catch(() => null);
  const result = await response?.json().catch(() => null);
  if (!response?.ok) throw new Error(result?.detail ?? document.getElementById("alert").dataset.unreachable);
  return result;
}

export async function submit(form, submitter) {
  if (form.hasAttribute("aria-busy")) return;
  const [verb, url, data] = [form.dataset.verb, form.getAttribute("action"), new FormData(form, submitter)];
  // A message may wait for its whole reply, and the next can be written meanwhile.
  const eager = form.hasAttribute("data-eager");
  if (eager) clear(form);
  else form.setAttribute("aria-busy", "true");
  say("");
  try {
    const result = await call(verb, url, await bodyOf(form, data));
    if (typeof result?.problem === "string") say(result.problem);
    if (form.dataset.shows) document.getElementById(form.dataset.shows).textContent = result;
    if (!eager) clear(form);
    form.closest("details.ask")?.removeAttribute("open");
  } catch (error) {
    say(error.message);
    if (eager) restore(form, data);
  }
  form.removeAttribute("aria-busy");
  refresh();
}

async function bodyOf(form, data) {
  const body = JSON.parse(form.dataset.fields);
  for (const [name, value] of data) {
    if (value instanceof File) {
      if (value.name) (body[name] ??= []).push(await attachment(value));
    } else if (value) {
      body[name] = form.elements[name].type === "checkbox" ? true : value;
    }
  }
  return body;
}

function attachment(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const media_type = file.type || "application/octet-stream";
    reader.onload = () => resolve({ name: file.name, media_type, data: reader.result.split(",").at(-1) });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function clear(form) {
  form.reset();
  nameFiles(form);
}

function restore(form, data) {
  const { text, attachments } = form.elements;
  text.value = [data.get("text"), text.value].filter(Boolean).join("\n");
  const files = new DataTransfer();
  for (const file of [...data.getAll("attachments"), ...attachments.files]) if (file.name) files.items.add(file);
  attachments.files = files.files;
  nameFiles(form);
}

export function nameFiles(form) {
  for (const names of all(".files", form)) {
    names.textContent = [...form.elements.attachments.files].map((file) => file.name).join(", ");
  }
}
