// A story that is being edited: its changes, undoing them, and saving them.

import { call, storyPath } from "./page.js";

const SAVE_AFTER_MS = 400;
const MOST_UNDOS = 200;
const UNFIT_NAME = /->|<-|[|[\]]|:\/\/|^(Kanosa|Story[A-Z][a-z]+|Passage(Header|Footer|Ready|Done))$/;

export class Draft {
  #past = [];
  #future = [];
  #lastKey = null;
  #timer;
  #saving = Promise.resolve();
  isSaved = true;
  onchange() {}
  onstate() {}

  constructor(name, { story, version }) {
    Object.assign(this, { name, story, version });
  }

  node(name) {
    return this.story.nodes.find((node) => node.name === name);
  }

  // Changes in a row with the same key, such as typing in one field, are undone together.
  change(edit, key = null) {
    if (!key || key !== this.#lastKey) this.#past = [...this.#past.slice(-MOST_UNDOS), JSON.stringify(this.story)];
    [this.#lastKey, this.#future] = [key, []];
    edit(this.story);
    this.#changed(key);
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(JSON.stringify(this.story));
    this.story = JSON.parse(from.pop());
    this.#changed((this.#lastKey = null));
  }

  #changed(key) {
    this.isSaved = false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save().catch(() => {}), SAVE_AFTER_MS);
    this.onstate("Saving…");
    this.onchange(key);
  }

  save() {
    const work = async () => {
      if (this.isSaved) return;
      const sent = JSON.stringify(this.story);
      try {
        this.version = await call("PUT", storyPath(this.name), { version: this.version }, this.story);
      } catch (error) {
        this.onstate("Not saved", error);
        throw error;
      }
      this.isSaved = sent === JSON.stringify(this.story);
      if (this.isSaved) this.onstate("Saved");
    };
    return (this.#saving = this.#saving.then(work, work));
  }

  // For what arrives late, such as a recording: an undo may have replaced the node meanwhile.
  changeNode({ name }, edit) {
    if (!this.node(name)) throw new Error(`${name} is no longer in the story.`);
    this.change(() => edit(this.node(name)));
  }

  addNode(position, from = null) {
    let number = this.story.nodes.length + 1;
    while (this.node(`Scene ${number}`)) number++;
    const name = `Scene ${number}`;
    this.change((story) => {
      story.nodes.push({ name, text: "", branches: [], position });
      if (from) this.node(from).branches.push(newBranch(name));
    });
    return name;
  }

  connect(from, target) {
    this.change(() => this.node(from).branches.push(newBranch(target)));
  }

  rename(old, typed) {
    const name = typed.normalize("NFC").trim().replace(/\s+/g, " ");
    if (name === old) return old;
    if (!name || this.node(name) || UNFIT_NAME.test(name)) throw new Error("Give it a name of its own, without -> <- | [ or ].");
    this.change((story) => {
      this.node(old).name = name;
      if (story.start === old) story.start = name;
      for (const branch of story.nodes.flatMap((node) => node.branches)) {
        if (branch.target === old) Object.assign(branch, { target: name, name: branch.name === old ? name : branch.name });
      }
    }, `rename ${old}`);
    return name;
  }

  removeNode(name) {
    if (this.story.nodes.length === 1) throw new Error("A story needs one scene at least.");
    this.change((story) => {
      story.nodes = story.nodes.filter((node) => node.name !== name);
      for (const node of story.nodes) node.branches = node.branches.filter((branch) => branch.target !== name);
      if (story.start === name) story.start = story.nodes[0].name;
    });
  }
}

const newBranch = (target) => ({ name: target, target, keywords: [], takes: [] });
