// The panel beside the map: one scene and its branches, or else the story as a whole.

import { listenButton } from "./microphone.js";
import { button, call, field, fileButton, fill, go, guesses, h, iconButton, mediumAddress, storyPath } from "./page.js";

function textField(draft, label, value, key, apply, tag = "input", placeholder = "") {
  const oninput = ({ target }) => draft.change(() => apply(target.value), key);
  return field(label, h(tag, { value, placeholder, dir: "auto", oninput }));
}

export function storyPanel(draft) {
  const { story } = draft;
  const setting = (name, label) => textField(draft, label, story.settings[name] ?? "", name,
    (value) => (value.trim() ? (story.settings[name] = value) : delete story.settings[name]), "input", "The language's own");
  return [
    h("h2", {}, "The story"),
    textField(draft, "Title", story.title, "title", (value) => (story.title = value)),
    textField(draft, "Language, as a code: en, mr, hi, ar…", story.language, "language", (value) => (story.language = value.trim().replace(/[^\w-]+/g, "-") || "en")),
    setting("again", "Words for “again”"), setting("back", "Words for “go back”"), setting("prompt", "Said when it is unsure"),
    h("p.soft", {}, "Double-click the map to add a scene. Drag from the dot under a scene to make a branch."),
    h("p.soft", {}, "By keyboard: Tab to a scene; the arrows move it, Enter edits it, N adds the next, and Delete removes it."),
  ];
}

export function scenePanel(draft, graph, signal) {
  const node = draft.node(graph.selected);
  const name = h("input.name", { value: node.name, dir: "auto", "aria-label": "Name" });
  name.onchange = async () => {
    const typed = name.value;
    name.value = node.name;
    graph.selected = name.value = draft.rename(node.name, typed);
    graph.draw();
  };
  const verdict = h(".verdict", { "aria-live": "polite" });

  async function tryOut({ samples, rate }) {
    await draft.save();
    fill(verdict, guesses(await call("POST", storyPath(draft.name, "/try"), { node: node.name, rate }, samples)));
  }

  const others = draft.story.nodes.map((other) => h("option", { value: other.name }, other.name));
  const target = h("select", { "aria-label": "Where a new branch leads" }, h("option", {}, "to a new scene"), others);

  function connect() {
    if (!target.selectedIndex) return graph.addAt(undefined, node.name);
    draft.connect(node.name, target.value);
    document.querySelector(".branch:has(+ .row) input").focus();
  }
  return [
    h(".row", {}, name, button("Delete", async () => draft.removeNode(node.name), ".danger")),
    h(".row", {},
      button("Play from here", () => draft.save().then(() => go("play", draft.name, node.name)), "", "play"),
      node.name !== draft.story.start && button("Start here", () => draft.change((story) => (story.start = node.name)))),
    textField(draft, "Text", node.text, `text ${node.name}`, (value) => (node.text = value), "textarea", "What happens, and what may the child say?"),
    ["image", "audio", "video"].map((kind) => mediumRow(draft, node, kind, signal)),
    h("h2", {}, "Branches"),
    node.branches.map((branch, number) => branchBox(draft, node, branch, `${node.name} ${number}`, signal)),
    h(".row", {}, button("Add a branch", connect, "", "plus"), target),
    node.branches.length > 0 && [listenButton("Try an answer", signal, tryOut), verdict],
  ].flat();
}

function mediumRow(draft, node, kind, signal) {
  const set = (path) => draft.changeNode(node, (own) => (own[kind] = path));
  const upload = async (file) => set(await call("POST", storyPath(draft.name, "/media"), { path: file.name }, file));
  const record = async ({ samples, rate }) => set(await call("POST", storyPath(draft.name, "/recordings"), { label: node.name, rate }, samples));
  const label = { image: "Picture", audio: "Narration", video: "Video" }[kind];
  const shown = node[kind] && h(kind === "image" ? "img" : kind, { src: mediumAddress(draft.name, node[kind]), controls: true, alt: node[kind] });
  return h(".row.medium", {}, h("span", {}, label), shown
    ? [shown, iconButton("close", `Remove the ${label.toLowerCase()}`, () => set(null))]
    : [...fileButton("Upload", `${kind}/*`, upload), kind === "audio" && listenButton("Record", signal, record, { whole: true })]);
}

const written = (keywords) => keywords.map(({ text, language }) => (language ? `${text} (${language})` : text)).join(", ");

function keywordsIn(typed) {
  const entries = typed.split(/[,;،、]/).map((entry) => entry.trim().match(/^(.+?)(?:\s*\(([\w-]+)\))?$/));
  return entries.filter(Boolean).map(([, text, language]) => ({ text, language: language ?? null }));
}

function branchBox(draft, node, branch, key, signal) {
  const names = new Set([branch.target, ...draft.story.nodes.map((other) => other.name)]);
  const onchange = ({ target }) => draft.change(() => (branch.target = target.value), `target ${key}`);

  async function record({ samples, rate }) {
    const path = await call("POST", storyPath(draft.name, "/recordings"), { label: `take ${branch.name}`, rate }, samples);
    draft.changeNode(node, (own) => own.branches[node.branches.indexOf(branch)]?.takes.push(path));
    return true;
  }

  const take = (path, number) => h("span.chip", {},
    iconButton("play", `Replay take ${number + 1}`, () => new Audio(mediumAddress(draft.name, path)).play()),
    iconButton("close", `Remove take ${number + 1}`, () => draft.change(() => branch.takes.splice(number, 1))));
  return h(".branch", {},
    h(".row", {},
      textField(draft, "Button", branch.name, `branch ${key}`, (value) => (branch.name = value)),
      field("Leads to", h("select", { onchange }, [...names].map((name) => h("option", { value: name }, name)))),
      iconButton("close", `Remove the branch ${branch.name}`, () => draft.change(() => node.branches.splice(node.branches.indexOf(branch), 1)))),
    textField(draft, "Keywords", written(branch.keywords), `keywords ${key}`, (value) => (branch.keywords = keywordsIn(value)), "input", "cave, inside, गुहा (mr)"),
    h(".row", {}, listenButton("Record a keyword", signal, record), branch.takes.map(take)));
}
