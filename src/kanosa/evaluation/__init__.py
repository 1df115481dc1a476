"""Measuring a recogniser: accuracy, word error rate (WER), refusals, and reports."""
