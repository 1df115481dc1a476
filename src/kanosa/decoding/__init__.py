"""From samples to words. Every task is a `Decoder` of `kanosa.decoding.interface`."""
