// The screens that are one list: suggestions, doubtful facts and decisions.

import { get, phrase, run } from "./api.js";
import { Board } from "./board.js";
import { showCount } from "./deciding.js";
import { address, el, message, percent } from "./dom.js";

const MEANWHILE = "On a large graph this takes a minute or more, once. Searching by name works meanwhile.";

export const heading = (title, text, ...more) =>
  el("header", {}, el("h1", {}, title), el("p.aside", {}, text), ...more);

export function suggestions(parameters, signal) {
  const relation = parameters.get("relation");
  const relations = run.relations.filter(({ label }) => !run.target.length || run.target.includes(label));
  const option = ({ label, phrase }) =>
    el("option", { value: label, selected: label === relation ? "" : null }, phrase.slice(0, 150));
  const choose = () => (location.hash = address(choice.value ? { relation: choice.value } : {}));
  const choice = el(
    "select",
    { "aria-label": "Relation", onchange: choose },
    el("option", { value: "" }, run.target.length ? "All target relations" : "All relations"),
    relations.toSorted((a, b) => a.phrase.localeCompare(b.phrase)).map(option),
  );
  const lacked = run.target.length === 1 ? `“${phrase(run.target[0])}” facts` : "Facts";
  const record =
    run.hits_at_10 == null
      ? ""
      : ` In a test on hidden facts, the right answer was in the top ten ${percent(run.hits_at_10)} of the time.`;
  const notes = run.notes.map((text) => el("p.note", {}, text));
  const board = new Board(
    heading(
      "Suggestions",
      `${lacked} that the graph seems to lack, the likeliest first.${record}`,
      notes,
      relations.length > 1 && choice,
    ),
    signal,
  );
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
  const board = new Board(
    heading(
      "Doubtful facts",
      "Facts that the rest of the graph speaks against, each with its chance of being true. A rare fact can be doubtful and still be true.",
    ),
    signal,
  );
  board.load((top) => get("doubts", { top }, signal), {
    waiting: ["Checking the facts", MEANWHILE],
    empty: ["No doubtful facts are left", ""],
  });
  return board;
}

export function decisions(_, signal) {
  const board = new Board(
    heading("Decisions", "The newest first. Each is saved, and can be changed or undone."),
    signal,
  );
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
