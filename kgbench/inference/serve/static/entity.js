// One entity: what the graph says of it, what is like it, and what it seems to lack.

import { get, phrase, run, told, verb } from "./api.js";
import { Board } from "./board.js";
import { decisionOn, marks } from "./deciding.js";
import { entityLink, typeTag } from "./detail.js";
import { counted, el, message, number } from "./dom.js";
import { heading } from "./lists.js";

export function entity(parameters, signal) {
  const label = parameters.get("entity");
  const choice = el(
    "select",
    { "aria-label": "Question", onchange: () => (choice.blur(), ask()) },
    el("option", { value: "" }, "The best of several relations"),
  );
  const caveat = run.probabilities ? "" : " This model cannot say how likely they are, so even the best may be false.";
  const board = new Board(heading("Suggestions", `Facts about it that the graph may lack.${caveat}`, choice), signal);
  const profile = el("aside.profile", {}, message("Loading", "", "waiting"));
  const ask = () => {
    const fetch = (top) =>
      choice.value
        ? get("predict", { ...JSON.parse(choice.value), top, explain: run.checks, probability: true }, signal)
        : get("entity/suggestions", { entity: label, top }, signal);
    board.load(fetch, { waiting: ["Asking the model", ""], empty: ["No suggestions", ""], page: 20 });
  };
  ask();
  get("entity", { entity: label }, signal).then(
    (found) => {
      document.title = `${found.name.slice(0, 80)} · kgbench`;
      choice.append(...questions(found));
      profile.replaceChildren(...about(found, board, signal));
    },
    (error) => profile.replaceChildren(message("Not found", error.message, "error")),
  );
  board.nodes.unshift(profile);
  return board;
}

// Those that it has answers to come first.
function questions({ label, name, groups }) {
  const own = new Set(groups.map(({ relation, side }) => `${side} ${relation}`));
  const [had, others] = ["It has such facts", "Other relations"].map((text) => el("optgroup", { label: text }));
  for (const { label: relation, phrase: words } of run.relations) {
    for (const side of ["head", "tail"]) {
      const parts =
        side === "head"
          ? [name.slice(0, 40), words.slice(0, 150), "…?"]
          : ["…", words.slice(0, 150), `${name.slice(0, 40)}?`];
      const option = el("option", { value: JSON.stringify({ [side]: label, relation }) }, parts.join(" "));
      (own.has(`${side} ${relation}`) ? had : others).append(option);
    }
  }
  return [had, others].filter((group) => group.children.length);
}

function about({ label, name, types, description, facts, groups }, board, signal) {
  const alike = el("section");
  get("entity/similar", { entity: label, top: 3 }, signal).then(
    (others) => {
      const item = ({ label, name, reasons }) =>
        el(
          "li",
          {},
          el(
            "div.words",
            {},
            entityLink(label, name),
            el("small", { title: reasons.map(told).join("\n") }, reasons[0] && told(reasons[0])),
          ),
        );
      if (others.length) alike.append(el("h3", {}, "Most like it"), el("ul.group", {}, others.map(item)));
    },
    () => {},
  ); // the suggestions' list says why the model cannot be asked
  const isTarget = (group) => Number(run.target.includes(group.relation));
  return [
    el(
      "header",
      {},
      el("h1.clamped", { title: name, dir: "auto" }, name),
      el("p.about", {}, types.map(typeTag), label !== name && el("code", { title: label }, label)),
      description && el("p.aside.description", { dir: "auto" }, description),
    ),
    alike,
    el("h3", {}, counted(facts, "fact")),
    ...groups.toSorted((a, b) => isTarget(b) - isTarget(a)).map((group) => factGroup(label, group, board, signal)),
  ];
}

function factGroup(entity, { relation, side, count, first }, board, signal) {
  const other = side === "head" ? "tail" : "head",
    words = verb(relation);
  const item = (row) =>
    el(
      "li",
      marks(row),
      entityLink(row[other], row[`${other}_name`]),
      el("button.judge", { onclick: () => board.select({ ...row, decision: decisionOn(row) }) }, "Review"),
    );
  const list = el("ul", {}, first.map(item));
  const more = el(
    "button.more",
    {
      hidden: count > first.length ? null : "",
      onclick: async () => {
        more.disabled = true;
        const rows = await get(
          "entity/facts",
          { entity, relation, side, offset: list.children.length },
          signal,
        ).finally(() => (more.disabled = false));
        list.append(...rows.map(item));
        more.hidden = list.children.length >= count;
      },
    },
    "Show more",
  );
  return el(
    "section.group",
    {},
    el(
      "h4",
      { title: phrase(relation) },
      el("span", {}, side === "head" ? `it ${words} …` : `… ${words} it`),
      el("span.count", {}, number(count)),
    ),
    list,
    more,
  );
}
