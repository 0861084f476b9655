// Making elements and formatting values. A string only ever becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child != null && child !== false) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const digits = (number) => String(number < 1000 ? Number(number.toPrecision(3)) : Math.round(number));
const showMs = (ms) => (ms > 0 ? `${digits(ms)} ms` : "–");
const showJoules = (joules) => (joules >= 1 ? `${digits(joules)} J` : joules > 0 ? `${digits(1000 * joules)} mJ` : "–");
const showFactor = (factor) => `${factor.toFixed(2)}×`;
const showCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const showPairs = (object) => Object.entries(object).map(([name, value]) => `${name}=${value}`).join(" ");
const showOutcome = (outcome) => outcome.replace("_", " ");
const clip = (text, length) => (text.length > length ? `${text.slice(0, Math.max(1, length - 1))}…` : text);

// Math.min(...list) overflows the stack on long lists.
const least = (list) => list.reduce((a, b) => Math.min(a, b), Infinity);
const most = (list) => list.reduce((a, b) => Math.max(a, b), -Infinity);

const card = (id, title, hint, ...children) =>
  html("section", { class: "card", id }, html("h3", {}, title), hint && html("p", { class: "hint" }, hint), ...children);

const bar = (fraction) => html("span", { class: "bar" }, html("span", { style: `width: ${100 * fraction}%` }));
