// The screens that are one list: suggestions, doubtful facts and decisions.

import { get, phrase, run } from "./api.js";
import { Board } from "./board.js";
import { showCount } from "./deciding.js";
import { address, el, message, percent } from "./dom.js";

const MEANWHILE = "On a large graph this takes a minute or more, once. Searching by name works meanwhile.";

export const heading = (title, text, ...more) => el("header", {}, el("h1", {}, title), el("p.aside", {}, text), ...more);

export function suggestions(parameters, signal) {
  const relation = parameters.get("relation");
  const option = (text, value) => el("option", { value: address(value == null ? {} : { relation: value }), selected: value === relation ? "" : null }, text);
  const relations = run.relations.toSorted((a, b) => a.phrase.localeCompare(b.phrase));
  const choice = el("select", { "aria-label": "Relation", onchange: () => (location.hash = choice.value) },
    run.target.length ? [option(`Target: ${run.target.map(phrase).join(", ")}`, null), option("All relations", "")] : option("All relations", null),
    relations.map(({ label, phrase: text }) => option(text.slice(0, 150), label)));
  const record = run.hits_at_10 == null ? "" : ` In a test on hidden facts, the right answer was in the top ten ${percent(run.hits_at_10)} of the time.`;
  const notes = run.notes.map((text) => el("p.note", {}, text));
  const board = new Board(heading("Suggestions", `Facts that the graph seems to lack, the likeliest first.${record}`, notes, relations.length > 1 && choice), signal);
  board.load((top) => get("suggestions", { relation, top }, signal), {
    waiting: ["Searching the graph for new facts", MEANWHILE],
    empty: ["No open suggestions", "Search by name to see the suggestions about one entity."],
  });
  return board;
}

export function doubts(_, signal) {
  if (!run.checks) {
    const text = `The model ${run.model} cannot judge the facts that it learned from. Train with model=hybrid, or add rerank=true.`;
    return { nodes: [message("This run cannot list doubtful facts", text)] };
  }
  const board = new Board(heading("Doubtful facts", "Facts that the rest of the graph speaks against, the least likely first. A rare fact can be doubtful and still be true."), signal);
  board.load((top) => get("doubts", { top }, signal), {
    waiting: ["Checking the facts", MEANWHILE],
    empty: ["No doubtful facts are left", ""],
  });
  return board;
}

export function decisions(_, signal) {
  const board = new Board(heading("Decisions", "The newest first. Each is saved, and can be changed or undone."), signal);
  const load = async () => {
    const rows = await get("decisions", {}, signal);
    showCount(rows.length);
    return rows;
  };
  board.load(load, {
    waiting: ["Loading", ""],
    empty: ["No decisions yet", "Accept or reject a suggestion, and it appears here."],
    page: Infinity,
  });
  return board;
}
