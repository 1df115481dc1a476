// Teach: record words, train on them, and try the model.

import { listenButton } from "./microphone.js";
import { address, button, call, fill, guesses, h, icon, iconButton, percent, svg } from "./page.js";

const TAKES = 3;
const BARS = 26;

// The links between the two things that can be taught.
export function teachTabs(current) {
  const tab = (name, href, label) => h("a", { href, ariaCurrent: name === current ? "page" : null }, label);
  return h("nav.tabs", { "aria-label": "What to teach" }, tab("words", "#teach", "Words"), tab("language", "#teach/language", "A language"));
}

export async function teachPage(root, signal) {
  const [list, report, trial, verdict] = [h(".words"), h(".report"), h("section.card"), h(".verdict", { "aria-live": "polite" })];
  const typed = h("input", { placeholder: "A word or phrase, in any language", dir: "auto", "aria-label": "New word" });
  const method = h("select", { "aria-label": "Method" },
    h("option", { value: "encoder" }, "Any voice (may download 1 GB)"), h("option", { value: "gmm" }, "My voice (no download)"));
  const trainButton = button("Train", train, ".primary");
  const rows = new Map();
  let lesson;

  async function refresh() {
    lesson = await call("GET", "words");
    for (const word of rows.keys()) {
      if (lesson.words.some((each) => each.word === word)) continue;
      rows.get(word).element.remove();
      rows.delete(word);
    }
    for (const { word, takes } of lesson.words) {
      if (!rows.has(word)) list.append(rows.set(word, wordRow(word, signal, refresh)).get(word).element);
      rows.get(word).show(takes);
    }
    trainButton.disabled = !lesson.words.some(({ takes }) => takes.length);
    trial.hidden = !lesson.trained;
  }

  async function addWords(event) {
    event.preventDefault();
    const words = typed.value.split(/[,،]/).filter((each) => each.trim());
    typed.value = "";
    for (const word of words) await call("POST", "words", { word });
    await refresh();
  }

  async function train() {
    trainButton.disabled = true;
    fill(report, h("p.busy", {}, "Training. The first time takes a few minutes."));
    try {
      const warnings = await call("POST", "model", { method: method.value });
      const notes = warnings.map((text) => h("p.warning", { dir: "auto" }, text));
      fill(report, notes, h("p.busy", {}, "Trained. Testing each take on a model without it."));
      trial.hidden = false;
      fill(report, notes, confusionTable(await call("POST", "confusions")));
    } finally {
      report.querySelector(".busy")?.remove();
      await refresh();
    }
  }

  async function recognize({ samples, rate }) {
    const result = await call("POST", "recognize", { rate }, samples);
    const meant = h("select", { "aria-label": "The word that you said" }, lesson.words.map(({ word }) => h("option", { value: word }, word)));
    const correction = h(".row", {}, "I said", meant, button("Keep as a take", async () => {
      await call("POST", "takes", { word: meant.value, rate }, samples);
      fill(correction, h("small", {}, "Kept. Train again to learn from it."));
      await refresh();
    }));
    meant.value = result.alternatives[0]?.text ?? meant.value;
    fill(verdict, guesses(result), correction);
  }

  fill(trial, h("h2", {}, h("b", {}, "3"), "Try it"),
    h(".row", {}, listenButton("Listen", signal, recognize, { kind: ".primary" }),
      h("a.button.last", { href: address("model"), download: "words.kanosa" }, "Download the model")),
    verdict);
  fill(root, teachTabs("words"), h(".teach", {},
    h("section.card", {}, h("h2", {}, h("b", {}, "1"), "Record each word three times"),
      h("form.row", { onsubmit: addWords }, typed, h("button", {}, icon("plus"), "Add")), list),
    h(".column", {},
      h("section.card", {}, h("h2", {}, h("b", {}, "2"), "Train"), h(".row", {}, trainButton, method), report),
      trial)));
  trial.hidden = true;
  await refresh();
}

function wordRow(word, signal, refresh) {
  const [shown, chips] = [h(".takes"), new Map()];
  let count = 0;

  async function keep({ samples, rate }) {
    await call("POST", "takes", { word, rate }, samples);
    await refresh();
    return count >= TAKES;
  }

  const remove = iconButton("close", `Remove ${word}`, () => call("DELETE", "words", { word }).then(refresh));
  const element = h(".word", {}, h("h3", {}, h("bdi", {}, word)), shown, listenButton("Record", signal, keep), remove);

  function show(takes) {
    count = takes.length;
    for (const name of chips.keys()) if (!takes.includes(name)) chips.delete(name);
    for (const name of takes) if (!chips.has(name)) chips.set(name, takeChip(word, name, refresh));
    const blanks = Array.from({ length: Math.max(TAKES - count, 0) }, () => h(".take.blank"));
    fill(shown, takes.map((name) => chips.get(name)), blanks);
  }
  return { element, show };
}

function takeChip(word, name, refresh) {
  const wave = svg("path");
  const loaded = call("GET", "takes", { word, name });
  const replay = async () => new Audio(URL.createObjectURL(await loaded)).play();
  loaded.then(async (blob) => {
    const sound = await new OfflineAudioContext(1, 1, 16_000).decodeAudioData(await blob.arrayBuffer());
    const [samples, peaks] = [sound.getChannelData(0), new Array(BARS).fill(1e-6)];
    samples.forEach((sample, at) => {
      const bar = Math.floor((at * BARS) / samples.length);
      peaks[bar] = Math.max(peaks[bar], Math.abs(sample));
    });
    const reaches = peaks.map((peak) => (12 * peak) / Math.max(...peaks));
    wave.setAttribute("d", reaches.map((reach, bar) => `M${3 * bar + 2} ${14 - reach}v${2 * reach}`).join(""));
  });
  return h(".take", {},
    h("button.wave", { title: "Replay", "aria-label": `Replay ${word} ${name}`, onclick: replay }, svg("svg", { viewBox: "0 0 79 28" }, wave)),
    iconButton("close", `Remove take ${name} of ${word}, to redo it`, () => call("DELETE", "takes", { word, name }).then(refresh)));
}

function confusionTable(cells) {
  if (!cells.length) return h("p.soft", {}, "Trained. With two takes of a word or more, it is tested too.");
  const total = (kept) => cells.filter(kept).reduce((sum, [, , count]) => sum + count, 0);
  const words = [...new Set([...cells.map(([said]) => said).sort(), ...cells.map(([, heard]) => heard)])];
  const [right, all] = [total(([said, heard]) => said === heard), total(() => true)];
  const cell = (said, heard) => {
    const count = total((each) => each[0] === said && each[1] === heard);
    return h(count ? (said === heard ? "td.right" : "td.wrong") : "td", { title: `${said} → ${heard}` }, count && String(count));
  };
  return [
    h("p", {}, h("strong", {}, `${right} of ${all} takes right (${percent(right / all)})`), ", each on a model that had not heard it."),
    h(".scroll", {}, h("table.confusions", {},
      h("tr", {}, h("th.soft", {}, "said ↓ heard →"), words.map((_, at) => h("th", { scope: "col" }, String(at + 1)))),
      words.map((said, at) => h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, said), h("small", {}, ` ${at + 1}`)), words.map((heard) => cell(said, heard)))))),
  ];
}
