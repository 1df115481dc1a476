// Play: the library, and the player. The server's engine decides; this page presents and relays.

import { connect, levelOf, openMicrophone } from "./microphone.js";
import { call, fill, go, h, icon, iconButton, mediumAddress, notify } from "./page.js";

export function cover(story, onclick, note = null) {
  const picture = story.image ? h("img", { src: mediumAddress(story.name, story.image), alt: "" }) : h(".blank", {}, icon("speaker"));
  return h("button.cover", { onclick, disabled: Boolean(story.error) }, picture,
    h("b", { dir: "auto", lang: story.language ?? "" }, story.title), (story.error || note) && h("small", {}, story.error ?? note));
}

export async function libraryPage(root) {
  function open(name) {
    document.documentElement.requestFullscreen?.().catch(() => {});
    go("play", name);
  }
  const stories = await call("GET", "stories");
  fill(root, h(".shelf.large", {}, h("h1", {}, "Pick a story"), h(".covers", {}, stories.map((story) => cover(story, () => open(story.name))))));
}

export async function playerPage(root, signal, name, start = null) {
  const [stage, words, choices] = [h(".stage"), h("p.words", { dir: "auto", "aria-live": "polite" }), h(".choices")];
  const ear = h(".ear", { role: "status" });
  const leave = () => (start ? go("write", name) : go("play"));
  const back = iconButton("back", "Go back", () => send("back"));
  const player = h(".player", {}, stage,
    h(".corner", {}, iconButton("home", "Leave the story", leave), back, iconButton("again", "Again", () => send("again"))),
    h(".tray", {}, ear, words, choices));
  let [send, segment, telling] = [() => {}, null, new AbortController()];
  fill(root, player);
  signal.addEventListener("abort", () => {
    telling.abort();
    if (document.fullscreenElement) document.exitFullscreen();
  });

  // A browser plays no sound until its page has been touched.
  if (!navigator.userActivation.hasBeenActive) {
    await new Promise((onclick) => fill(stage, h("button.begin", { onclick, "aria-label": "Begin" }, icon("play"))).firstChild.focus());
  }
  const microphone = await openMicrophone(signal).catch((error) => notify(`${error.message} Taps still work.`));
  if (signal.aborted) return;

  function setState(state) {
    const labels = { telling: "Telling", listening: "Your turn", waiting: "Tap one", ended: "The end" };
    player.dataset.state = state;
    fill(ear, h("span", {}, icon({ listening: "microphone", telling: "speaker" }[state] ?? "play")), h("small", {}, labels[state]));
  }

  async function present(next) {
    telling.abort();
    const own = (telling = new AbortController()).signal;
    const video = next.video && !next.is_retry && h("video", { src: mediumAddress(name, next.video), playsInline: true });
    const picture = (kind) => h(`img${kind}`, { src: mediumAddress(name, next.image), alt: "" });
    segment = next;
    Object.assign(player, { lang: next.language }).dataset.node = next.node;
    player.classList.toggle("bare", !next.image && !next.video);
    player.classList.toggle("retry", next.is_retry);
    back.disabled = !next.can_go_back;
    if (!next.is_retry) fill(stage, next.image && picture(".backdrop"), video || (next.image && picture("")));
    words.textContent = next.speech;
    fill(choices, next.choices.length ? next.choices.map(choiceButton)
      : h("button", { onclick: () => dispatchEvent(new HashChangeEvent("hashchange")) }, icon("again"), "Play again"));
    setState("telling");
    await Promise.all([video && played(video, own), narrate(name, next, Boolean(video), own)]);
    if (own.aborted) return;
    send(`narrated ${next.number}`);
    setState(!next.choices.length ? "ended" : microphone ? "listening" : "waiting");
  }

  const choiceButton = (choice, number) => h("button", { onclick: () => send(String(number)), dir: "auto" }, h("kbd", {}, String(number + 1)), choice);

  send = connect("play", { story: name, start, rate: microphone?.rate ?? 16_000 }, signal,
    (message) => (message.error ? notify(message.error) : present(message)));
  if (microphone) {
    microphone.onsamples = (samples) => {
      if (player.dataset.state === "telling") return;
      ear.style.setProperty("--level", levelOf(samples));
      send(samples);
    };
  }
  addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    const command = { a: "again", b: "back", ArrowLeft: "back" }[key];
    if (key === "Escape") leave();
    else if (segment && !ctrlKey && !metaKey && (command || /^[1-9]$/.test(key))) send(command ?? String(key - 1));
  }, { signal });
}

// True if it was played to its end.
function played(medium, signal) {
  return new Promise((resolve) => {
    medium.onended = () => resolve(true);
    medium.onerror = () => resolve(false);
    signal.addEventListener("abort", () => resolve(medium.pause()));
    medium.play().catch(medium.onerror);
  });
}

async function narrate(story, { audio, speech, language }, hasVideo, signal) {
  if (audio && (await played(new Audio(mediumAddress(story, audio)), signal))) return;
  if (signal.aborted || hasVideo || !speech) return;
  const sound = await call("POST", "speech", { language }, speech).catch(() => null);
  if (signal.aborted || !sound?.size) return;
  const source = URL.createObjectURL(sound);
  await played(new Audio(source), signal);
  URL.revokeObjectURL(source);
}
