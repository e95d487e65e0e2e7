// Brings an element in line with a newer rendering of it. What has an id is kept as the same element, so the focus,
// what is being typed, what is unfolded and what is scrolled all stay. What has `data-own` belongs to the script.

const THE_PERSONS = new Set(["open", "aria-busy"]);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.hasAttribute("data-own")) {
    copyAttributes(old, fresh);
    if (old.localName !== "textarea") morphChildren(old, fresh);
  }
}

export function morphChildren(old, fresh) {
  const children = [...fresh.childNodes];
  const wanted = new Set(children.map(key));
  const spare = new Map();
  for (const node of [...old.childNodes].reverse()) {
    if (!wanted.has(key(node))) node.remove();
    else if (spare.has(key(node))) spare.get(key(node)).push(node);
    else spare.set(key(node), [node]);
  }
  const pairs = children.map((child) => [spare.get(key(child))?.pop(), child]);
  for (const left of spare.values()) left.forEach((node) => node.remove());
  let cursor = old.firstChild;
  for (const [kept, child] of pairs) {
    // Moving an element takes its focus, so the others are moved around the one that has it.
    if (kept && (kept === cursor || kept.contains(document.activeElement))) cursor = kept.nextSibling;
    else old.insertBefore(kept ?? child, cursor);
    if (kept) morph(kept, child);
  }
}

// Not `node.id`, which in a form is its field of that name.
const key = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;

function copyAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !THE_PERSONS.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !THE_PERSONS.has(name)) old.setAttribute(name, value);
  }
}
