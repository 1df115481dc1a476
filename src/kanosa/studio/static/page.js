// Making elements, and calling the server. Text only ever becomes a text node.

export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-") || name === "role" || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

const ICONS = {
  microphone: "M12 3a3 3 0 0 0-3 3v6a3 3 0 0 0 6 0V6a3 3 0 0 0-3-3zM5 11a7 7 0 0 0 14 0M12 18v3",
  speaker: "M4 9v6h4l5 4V5L8 9zM16.5 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12",
  play: "M8 5v14l11-7z",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 0 0 0 10h3",
  again: "M20 4v5h-5M20 9a8.5 8.5 0 1 0 .5 5",
  back: "M11 5l-7 7 7 7M4 12h16",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  home: "M4 11l8-7 8 7M6 10v10h12V10",
};

export const icon = (name) =>
  svg("svg", { viewBox: "0 0 24 24", class: "icon", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const button = (label, onclick, kind = "", iconName = null) =>
  h(`button${kind}`, { type: "button", onclick }, iconName && icon(iconName), label);

export const iconButton = (name, label, onclick) =>
  h("button.plain", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

export function fileButton(label, accept, onfile) {
  const input = h("input", { type: "file", accept, hidden: true });
  input.onchange = () => Promise.resolve(onfile(input.files[0])).finally(() => (input.value = ""));
  return [button(label, () => input.click()), input];
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function guesses({ text, reason, alternatives }) {
  const bar = (guess) => [
    h("bdi", {}, guess.text),
    h("progress", { value: guess.confidence, max: 1 }),
    h("small", {}, percent(guess.confidence)),
  ];
  const verdict = text ? h("p.heard", { dir: "auto" }, text) : h("p.heard.refused", {}, `Not sure: ${reason}`);
  return [verdict, h(".guesses", {}, alternatives.slice(0, 4).map(bar))];
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return new URL(`api/${path}?${new URLSearchParams(given)}`, document.baseURI).href;
}

export const storyPath = (name, rest = "") => `stories/${encodeURIComponent(name)}${rest}`;
export const mediumAddress = (story, path) => address(storyPath(story, "/media"), { path });

export async function call(method, path, query, body) {
  const isJson = body?.constructor === Object;
  const headers = { "Content-Type": isJson ? "application/json" : "application/octet-stream" };
  const reply = await fetch(address(path, query), { method, headers, body: isJson ? JSON.stringify(body) : body })
    .catch(() => Promise.reject(new Error("The studio has stopped. Start it again with: kanosa studio")));
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply.headers.get("Content-Type") === "application/json" ? reply.json() : reply.blob();
}

export function notify(text) {
  const notice = h(".notice", {}, h("span", { dir: "auto" }, text), iconButton("close", "Dismiss", () => notice.remove()));
  fill(document.getElementById("notices"), notice);
  setTimeout(() => notice.remove(), 12_000);
}

export function go(...parts) {
  location.hash = parts.map(encodeURIComponent).join("/");
}
