// Teach a language: read sentences of a text aloud, which the server chooses to cover its sounds.

import { listenButton } from "./microphone.js";
import { button, call, field, fill, h, iconButton, notify } from "./page.js";
import { teachTabs } from "./teach.js";

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export async function languagePage(root, signal) {
  const known = await call("GET", "languages");
  const [names, stage, history] = [h("datalist", { id: "speakers" }), h(".column"), h("section.card", { hidden: true })];
  const language = h("input", { required: true, placeholder: "mr, hi, pt-br…", value: Object.keys(known.speakers)[0] ?? "", oninput: suggest });
  const speaker = h("input", { required: true, dir: "auto", list: "speakers" });
  const minutes = h("input", { type: "number", required: true, min: 0.01, step: "any", value: known.minutes });
  const [file, kept] = [h("input", { type: "file", accept: ".txt,text/plain" }), h("small")];
  const startButton = h("button.primary", {}, "Start");

  function suggest() {
    const speakers = Object.hasOwn(known.speakers, language.value.trim()) && known.speakers[language.value.trim()];
    fill(names, (speakers || []).map((value) => h("option", { value })));
    file.required = !speakers;
    kept.textContent = speakers ? "This language has a text. Choose a file only to replace it." : "Plain text in UTF-8, such as stories or news. The longer, the better.";
  }

  async function start(event) {
    event.preventDefault();
    const who = { language: language.value.trim(), speaker: speaker.value, minutes: minutes.value };
    const [text] = file.files;
    startButton.disabled = history.hidden = true;
    fill(stage, h("section.card", {}, h("p.busy", {}, "Choosing sentences.")));
    try {
      if (text) await call("PUT", "languages", { language: who.language, name: text.name }, text);
      file.value = "";
      Object.assign(known, await call("GET", "languages"));
      suggest();
      fill(stage, await readingCard(who, history, signal));
    } catch (error) {
      fill(stage);
      notify(error.message);
    } finally {
      startButton.disabled = false;
    }
  }

  suggest();
  fill(root, teachTabs("language"), h(".teach.language", {},
    h("form.card", { onsubmit: start }, h("h2", {}, h("b", {}, "1"), "Choose a text and a speaker"),
      h("p.soft", {}, "A few people each read for some minutes. A model then learns from them to hear typed words of their language."),
      field("Language code", language), field("Text", file), kept,
      h(".row", {}, field("Speaker", speaker), field("Minutes", minutes)), names, h(".row", {}, startButton)),
    h(".column", {}, stage, history)));
}

async function readingCard(who, history, signal) {
  const [sentence, fault] = [h("p.prompt", { dir: "auto", lang: who.language, "aria-live": "polite" }), h("p.fault", { role: "status" })];
  const [bar, status, outcome] = [h("progress", { max: 60 * who.minutes, "aria-label": "Time recorded" }), h("small.status"), h(".report")];
  const controls = h(".row", {},
    listenButton("Record", signal, keep, { kind: ".primary", sentences: true }), button("Skip this sentence", skip, ".last"));
  const skipped = [];
  let progress;

  async function refresh(problem) {
    progress = await call("POST", "prompt", who, { skipped });
    sentence.textContent = progress.prompt;
    fault.textContent = problem ? `That was ${problem}.` : "";
    sentence.hidden = controls.hidden = !progress.prompt;
    bar.value = progress.seconds;
    status.textContent = `${clock(progress.seconds)} of ${clock(bar.max)}. The corpus has ${progress.coverage}. ${progress.pool}`;
    const ending = progress.complete ? "That is enough from this speaker." : "The text has no more sentences for this speaker. Choose another text to go on.";
    fill(outcome, !progress.prompt && [h("p", {}, h("strong", {}, ending), " Start again with the next speaker, and then make the model:"), h("code", {}, progress.next)]);
    history.hidden = !progress.readings.length;
    fill(history, h("h2", {}, "Recorded"), h(".scroll", {}, progress.readings.toReversed().map(readingRow)));
    // The button cannot be seen, so the microphone must not stay on.
    if (!progress.prompt) controls.querySelector(".on button")?.click();
  }

  async function keep({ samples, rate }) {
    const reply = await call("POST", "readings", { ...who, text: progress.prompt, rate }, samples);
    await refresh(reply.fault);
  }

  async function skip() {
    skipped.push(progress.prompt);
    await refresh();
  }

  function readingRow({ name, text }) {
    const replay = async () => new Audio(URL.createObjectURL(await call("GET", "readings", { ...who, name }))).play();
    const remove = () => call("DELETE", "readings", { ...who, name }).then(() => refresh());
    return h(".reading", {}, iconButton("play", `Replay ${name}`, replay), h("bdi", {}, text), iconButton("close", `Remove ${name}`, remove));
  }

  await refresh();
  return h("section.card", {}, h("h2", {}, h("b", {}, "2"), h("span", {}, "Read each sentence aloud, ", h("bdi", {}, who.speaker))),
    sentence, fault, controls, outcome, bar, status);
}
