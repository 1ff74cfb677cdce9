// Making and undoing decisions. One shows on the page only once the server has it on disk.

import { post, verb } from "./api.js";
import { $, number, toast } from "./dom.js";

const changed = new Map(); // since this screen's rows were loaded
const history = [];
let queue = Promise.resolve(); // keys can be pressed faster than a disk writes, and their order matters

export const keyOf = (row) => JSON.stringify([row.head, row.relation, row.tail]);
export const decisionOn = (row) => (changed.has(keyOf(row)) ? changed.get(keyOf(row)) : (row.decision ?? null));
export const marks = (row) => ({ "data-key": keyOf(row), "data-decision": decisionOn(row) ?? "" });
export const sentence = (row) => `${row.head_name} ${verb(row.relation)} ${row.tail_name}`;
export const isFact = (row) => (row.kind ? row.kind === "fact" : row.known);
export const showCount = (count) => ($("#count").textContent = number(count));

export const saved = () => queue;

// Before a screen loads its rows, so that they have every decision made so far.
export const settled = () => (queue = queue.then(() => changed.clear()));

export function verdict(row, decision) {
  if (decision === null) return "Undecided";
  return (isFact(row) ? { accepted: "Correct", rejected: "Wrong" } : { accepted: "Accepted", rejected: "Rejected" })[
    decision
  ];
}

// Each step is [row, decision]. They are undone together.
export function decide(...steps) {
  enqueue(async () => {
    const before = [];
    for (const [row, decision] of steps) {
      const earlier = decisionOn(row);
      if (earlier === decision) continue;
      await save(row, decision);
      if (before.push([row, earlier]) === 1) history.push(before);
    }
    const [row, decision] = steps.at(-1);
    toast(`${steps.length > 1 ? "Replaced by" : verdict(row, decision)}: ${sentence(row)}`, { undo: () => undo() });
  });
}

// After a reload there is no history, so the selected row's decision is taken back.
export function undo(selected) {
  enqueue(async () => {
    const steps = history.at(-1) ?? (selected && decisionOn(selected) ? [[selected, null]] : []);
    if (!steps.length) return toast("Nothing to undo.");
    for (const [row, decision] of steps) await save(row, decision);
    history.pop();
    toast(`Undone: ${sentence(steps[0][0])}`);
    document.dispatchEvent(new CustomEvent("undone", { detail: keyOf(steps[0][0]) }));
  });
}

function enqueue(work) {
  queue = queue.then(work).catch((error) => toast(`Not saved. ${error.message}`, { isError: true }));
}

async function save(row, decision) {
  const { head, relation, tail, probability } = row;
  const reasons = (row.reasons ?? []).map((reason) => reason.text);
  showCount((await post("decisions", { head, relation, tail, decision, probability, reasons })).decisions);
  changed.set(keyOf(row), decision);
  for (const node of document.querySelectorAll("[data-key]")) {
    if (node.dataset.key === keyOf(row)) node.dataset.decision = decision ?? "";
  }
}
