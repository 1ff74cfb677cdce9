// Which screen shows, and what the keys do.

import { loadRun, run } from "./api.js";
import { settled, showCount, undo } from "./deciding.js";
import { $, counted, message } from "./dom.js";
import { setUpDownload } from "./download.js";
import { entity } from "./entity.js";
import { decisions, doubts, suggestions } from "./lists.js";
import { setUpSearch } from "./search.js";

const VIEWS = new Map(Object.entries({ suggestions, doubts, decisions, entity }));
const KEYS = new Map(
  Object.entries({
    j: () => board.move?.(1),
    k: () => board.move?.(-1),
    arrowdown: () => board.move?.(1),
    arrowup: () => board.move?.(-1),
    a: () => board.act?.("accepted"),
    r: () => board.act?.("rejected"),
    l: () => board.act?.("replaced"),
    u: () => undo(board.selected),
    "ctrl+z": () => undo(board.selected),
    "/": () => $("#search").focus(),
    "?": () => $("#help").showModal(),
  }),
);
let board = {},
  leaving;

async function show() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  board = {};
  await settled();
  if (signal.aborted) return;
  const parameters = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.has(parameters.get("view")) ? parameters.get("view") : "suggestions";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === view ? "page" : null;
  document.title = `${run.name} · kgbench`;
  board = VIEWS.get(view)(parameters, signal);
  $("#view").className = view;
  $("#view").replaceChildren(...board.nodes);
  board.list?.focus({ preventScroll: true });
}

function press(event) {
  const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
  if (!KEYS.has(key) || event.altKey || event.target.closest("input, select") || $("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat || !["a", "r", "l", "u"].includes(key)) KEYS.get(key)(); // a key held down must not decide a whole list
}

try {
  await loadRun();
  $("#graph-name").textContent = run.name;
  $("#graph-size").textContent = `${counted(run.entities, "entity", "entities")} · ${counted(run.facts, "fact")}`;
  for (const name of ["download", "help"]) $(`#open-${name}`).onclick = () => $(`#${name}`).showModal();
  for (const button of document.querySelectorAll("[data-close]"))
    button.onclick = () => button.closest("dialog").close();
  setUpSearch();
  setUpDownload();
  showCount(run.decisions);
  addEventListener("hashchange", show);
  addEventListener("keydown", press);
  show();
} catch (error) {
  $("#view").replaceChildren(message("The page could not start", error.message, "error"));
}
