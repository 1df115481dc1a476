// Shows the page that the address names. Each page's signal tells it when it is left.

import { languagePage } from "./language.js";
import { fill, h, notify } from "./page.js";
import { libraryPage, playerPage } from "./play.js";
import { teachPage } from "./teach.js";
import { shelfPage, writePage } from "./write.js";

let leaving;

async function show() {
  const [section, ...rest] = (location.hash.slice(1) || "teach").split("/").map(decodeURIComponent);
  const pages = { teach: [teachPage, languagePage], write: [shelfPage, writePage], play: [libraryPage, playerPage] }[section] ?? [teachPage];
  leaving?.abort();
  leaving = new AbortController();
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
  const root = h("div");
  fill(document.querySelector("main"), root);
  await pages.at(rest.length ? -1 : 0)(root, leaving.signal, ...rest);
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => notify(event.reason.message));
show();
