// Write: the shelf of stories, and the editor for one of them.

import { Draft } from "./draft.js";
import { Graph } from "./graph.js";
import { scenePanel, storyPanel } from "./inspector.js";
import { button, call, fileButton, fill, go, h, iconButton, storyPath } from "./page.js";
import { cover } from "./play.js";

const unsaved = new Map();
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

const isBundled = (name) => name.startsWith("~");
const copy = async (story, name) => go("write", await call("POST", "stories", { media_of: name }, story));

export async function shelfPage(root) {
  const open = async (name) => isBundled(name) ? copy((await call("GET", storyPath(name))).story, name) : go("write", name);
  const create = () => copy({ title: "A new story", nodes: [{ name: "Start", position: [50, 50] }] });
  const upload = async (file) => go("write", await call("POST", "import", { name: file.name }, file));
  const url = h("input", { type: "url", required: true, placeholder: "https://…", "aria-label": "The address of a story" });

  async function download(event) {
    event.preventDefault();
    go("write", await call("POST", "download", { url: url.value }));
  }

  function entry(story) {
    const remove = iconButton("close", `Remove ${story.title}`, () => call("DELETE", storyPath(story.name)).then(() => shelfPage(root)));
    const note = isBundled(story.name) ? "Bundled: edit a copy" : `${story.nodes} scene${story.nodes === 1 ? "" : "s"}`;
    return h(".entry", {}, cover(story, () => open(story.name), note), !isBundled(story.name) && remove);
  }

  fill(root, h(".shelf", {}, h("h1", {}, "Write a story"),
    h(".row", {}, button("New story", create, ".primary", "plus"), fileButton("Import a file", ".twee,.tw,.html,.htm,.zip", upload),
      h("form.row.last", { onsubmit: download }, url, h("button", {}, "Import from the web"))),
    h(".covers", {}, (await call("GET", "stories")).map(entry))));
}

export async function writePage(root, signal, name) {
  const draft = unsaved.get(name) ?? new Draft(name, await call("GET", storyPath(name)));
  unsaved.delete(name);
  const graph = new Graph(draft);
  const [panel, problems, title] = [h(".panel"), h(".problems"), h("h1", { dir: "auto" })];
  const [state, banner] = [h("small.state", { role: "status" }, "Saved"), h(".banner", { role: "alert" })];

  function inspect() {
    if (!draft.node(graph.selected)) graph.selected = null;
    fill(panel, graph.selected ? scenePanel(draft, graph, signal) : storyPanel(draft));
  }

  async function check() {
    const { version } = draft;
    const found = await call("GET", storyPath(name, "/problems"));
    if (version !== draft.version) return;
    graph.mark(found);
    fill(problems, found.slice(0, 100).map(({ node, message, is_error }) =>
      button([node && h("bdi", {}, node), h("span", {}, message)], () => graph.select(node, true), is_error ? ".error" : ".warning")));
  }

  async function layOut() {
    const places = await call("POST", "layout", {}, draft.story);
    draft.change((story) => story.nodes.forEach((node, number) => (node.position = places[number] ?? node.position)));
    graph.fit();
  }

  async function exportAs(kind) {
    await draft.save();
    const content = await call("GET", storyPath(name, "/export"), { kind });
    h("a", { href: URL.createObjectURL(content), download: `${name}.${kind}` }).click();
  }

  function abandon(then) {
    draft.isSaved = true;
    return then();
  }

  draft.onchange = (key) => {
    title.textContent = draft.story.title;
    graph.draw();
    if (!key) inspect();
  };
  draft.onstate = (text, error) => {
    state.textContent = text;
    if (text === "Saved") check();
    if (text !== "Saving…") fill(banner, error && [h("span", {}, `Not saved: ${error.message}.`), error.status === 409 && [
      button("Keep mine as a copy", () => abandon(() => copy(draft.story, name))),
      button("Drop mine, and load theirs", () => abandon(() => location.reload()))]]);
  };
  graph.onselect = inspect;
  graph.onopen = () => panel.querySelector(".name")?.select();

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (key === "escape") graph.focus();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || event.target.matches("input, textarea")) return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) draft.redo();
    else draft.undo();
  }, { signal });
  addEventListener("beforeunload", (event) => draft.isSaved || event.preventDefault(), { signal });
  signal.addEventListener("abort", () => draft.save().catch(() => {
    unsaved.set(name, draft);
    throw new Error(`${draft.story.title} is not saved. Open it again to see why; your changes are still there.`);
  }));

  fill(root, h(".editor", {},
    h(".toolbar.row", {}, title, state,
      h(".row.last", {},
        iconButton("undo", "Undo", () => draft.undo()), iconButton("redo", "Redo", () => draft.redo()),
        button("Scene", () => graph.addAt(), "", "plus"), button("Lay out", layOut),
        button("Export Twee", () => exportAs("twee")), button("Export with media", () => exportAs("zip")),
        button("Play", () => draft.save().then(() => go("play", name)), ".primary", "play"))),
    banner, h(".map", {}, graph.element, problems), panel));
  draft.onchange();
  graph.fit();
  await Promise.all([check(), draft.save().catch(() => {})]);
}
