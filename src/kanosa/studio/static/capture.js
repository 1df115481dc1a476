// Runs on the audio thread, and hands the microphone's samples over in larger chunks.

registerProcessor("capture", class extends AudioWorkletProcessor {
  chunk = new Float32Array(2048);
  filled = 0;

  process([[samples]]) {
    for (const sample of samples ?? []) {
      this.chunk[this.filled++] = sample;
      if (this.filled === this.chunk.length) {
        this.port.postMessage(this.chunk);
        this.filled = 0;
      }
    }
    return true;
  }
});
