"""A web app on this computer alone, to teach words, and to write and play stories."""
