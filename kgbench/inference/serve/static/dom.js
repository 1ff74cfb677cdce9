// Every string goes into the page as a text node, so no label is ever read as HTML.

export const $ = (selector) => document.querySelector(selector);

export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const percent = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);
export const address = (parameters) => `#${new URLSearchParams(parameters)}`;

export function message(title, text, kind = "plain") {
  const spinner = kind === "waiting" && el("div.spinner");
  return el(`div.message.${kind}`, { role: "status" }, spinner, el("h3", {}, title), text && el("p", {}, text));
}

let hiding;

export function toast(text, { undo, isError = false } = {}) {
  const bar = $("#toast");
  const close = () => (bar.hidden = true);
  bar.replaceChildren(el("span", {}, text));
  if (undo) bar.append(el("button", { onclick: undo }, "Undo ", el("kbd", {}, "U")));
  if (isError) bar.append(el("button", { onclick: close }, "Dismiss"));
  bar.className = isError ? "error" : "";
  bar.hidden = false;
  clearTimeout(hiding);
  if (!isError) hiding = setTimeout(close, 6000);
}
