// The microphone is on only until the signal that it was opened with is aborted.

import { address, button, h, icon } from "./page.js";

const PLAIN = { echoCancellation: false, noiseSuppression: false, autoGainControl: false, channelCount: 1 };
const MOST_SECONDS = 300;

export async function openMicrophone(signal) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: PLAIN }).catch(() => {
    throw new Error("The microphone cannot be used. Plug one in, and let this page use it.");
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0 });
  const microphone = { rate: context.sampleRate, onsamples() {}, context };
  capture.port.onmessage = ({ data }) => signal.aborted || microphone.onsamples(data);
  context.createMediaStreamSource(stream).connect(capture);

  function close() {
    stream.getTracks().forEach((track) => track.stop());
    context.close();
  }
  if (signal.aborted) close();
  else signal.addEventListener("abort", close);
  return microphone;
}

export function levelOf(samples) {
  const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-5);
  return Math.max(0, 1 + (20 * Math.log10(peak)) / 60);
}

export function connect(path, query, signal, onmessage) {
  const socket = new WebSocket(address(path, query).replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  socket.onmessage = async ({ data }) => signal.aborted || onmessage(typeof data === "string" ? JSON.parse(data) : data);
  signal.addEventListener("abort", () => socket.close());
  return (message) => socket.readyState === WebSocket.OPEN && socket.send(message);
}

let active;

// A button that listens until it is pressed again, or another is. `onsound` may return true to stop.
// It is given each utterance; or with `whole`, everything up to the second press. `sentences` allows longer pauses.
export function listenButton(label, pageSignal, onsound, { whole = false, sentences = false, kind = "" } = {}) {
  const [meter, hint] = [h("progress.level", { max: 1, value: 0, "aria-label": "Loudness" }), h("small.hint")];
  const toggle = button("", () => (own ? own.abort() : start()), kind);
  const element = h("span.listener", {}, toggle, meter, hint);
  let own;

  function show() {
    toggle.replaceChildren(icon("microphone"), own ? "Stop" : label);
    toggle.ariaPressed = String(Boolean(own));
    element.classList.toggle("on", Boolean(own));
    hint.textContent = "";
  }

  async function start() {
    active?.abort();
    const controller = (active = own = new AbortController());
    const signal = AbortSignal.any([controller.signal, pageSignal]);
    signal.addEventListener("abort", () => show((own = null)));
    show();
    const microphone = await openMicrophone(signal).catch((error) => {
      controller.abort();
      throw error;
    });
    const { rate } = microphone;
    const chunks = [];
    const take = whole ? (samples) => chunks.push(samples) : connect("listen", { rate, sentences }, signal, async (message) => {
      hint.textContent = message.fault ? `That was ${message.fault}.` : (message.error ?? "");
      if (message.byteLength && (await onsound({ samples: message, rate }))) controller.abort();
    });
    microphone.onsamples = (samples) => {
      meter.value = levelOf(samples);
      if (!element.isConnected || chunks.length * samples.length > MOST_SECONDS * rate) controller.abort();
      else take(samples);
    };
    signal.addEventListener("abort", async () => chunks.length && onsound({ samples: new Blob(chunks), rate }));
  }

  show();
  return element;
}
