// Builds elements, and brings the page in line with them. Text only ever becomes
// a text node or an attribute's value, so nothing that a user sends can be markup.

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function fill(element, { value, ...attributes }, children) {
  element.handlers = {};
  for (const [name, setting] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = element.handlers[name] = setting;
    else if (name.startsWith('aria-') && setting != null) element.setAttribute(name, setting);
    else if (setting != null && setting !== false) element.setAttribute(name, setting === true ? '' : setting);
  }
  element.append(...nodesOf(children));
  if (value !== undefined) element.value = element.declared = value;
  return element;
}

// What is left out keeps its place as empty text, so that its siblings keep theirs.
const nodesOf = children =>
  children.flat(Infinity).map(child => (child instanceof Node ? child : new Text(child === false ? '' : child ?? '')));

const keyOf = node => node?.id || node?.dataset?.key;

// patch changes as little as it can, so focus, selection, scrolling and half-typed text survive.
export function patch(parent, ...children) {
  const wanted = nodesOf(children);
  const keys = new Set(wanted.map(keyOf));
  for (const old of [...parent.childNodes]) if (keyOf(old) && !keys.has(keyOf(old))) old.remove();
  wanted.forEach((next, i) => {
    const old = parent.childNodes[i] ?? null;
    if (old?.nodeName === next.nodeName && keyOf(old) === keyOf(next)) morph(old, next);
    else if (old && !keyOf(old) && parent.childNodes.length >= wanted.length) old.replaceWith(next);
    else parent.insertBefore(next, old);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// cached builds an element with this id, unless the one on the page was built from the same things.
export function cached(id, things, build) {
  const builtFrom = JSON.stringify(things);
  const old = document.getElementById(id);
  return Object.assign(old?.builtFrom === builtFrom ? old.cloneNode() : build(), { builtFrom });
}

function morph(old, next) {
  if (next.builtFrom && old.builtFrom === next.builtFrom) return;
  old.builtFrom = next.builtFrom;
  if (old instanceof Text) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of Object.keys({ ...old.handlers, ...next.handlers })) old[name] = next.handlers[name] ?? null;
  old.handlers = next.handlers;
  // A control keeps what the user gave it until its declared value changes, even if its options move.
  const value = old.declared === next.declared ? old.value : next.declared;
  patch(old, [...next.childNodes]);
  old.declared = next.declared;
  if (old.declared !== undefined && old.value !== value) old.value = value;
}
