// The selected suggestion or fact: what it says, why, and the buttons that decide it.

import { brief, get, phrase, run, told, verb } from "./api.js";
import { decide, isFact, marks, sentence, verdict } from "./deciding.js";
import { address, el, percent } from "./dom.js";
import { picture } from "./picture.js";

const factOf = (row) => [row.head, row.relation, row.tail];

export const entityLink = (label, name) =>
  el("a", { href: address({ view: "entity", entity: label }), title: name, dir: "auto" }, name);

export const typeTag = (type) => el("span.tag", { title: type }, brief(type));

export function likelierOf(row) {
  if (row.likelier_head == null) return null;
  return {
    head: row.likelier_head,
    relation: row.relation,
    tail: row.likelier_tail,
    head_name: row.likelier_head_name,
    tail_name: row.likelier_tail_name,
    known: false,
    decision: row.likelier_decision,
    reasons: [{ text: `It replaces: ${sentence(row)}`, facts: [] }, ...row.reasons.filter(({ facts }) => facts.length)],
  };
}

// `act` takes "accepted", "rejected" or "replaced".
export function detail(row, act, signal) {
  const button = (kind, text, key) =>
    el(`button.${kind}`, { onclick: () => act(kind), "aria-keyshortcuts": key }, text, " ", el("kbd", {}, key));
  const [yes, no] = isFact(row) ? ["Correct", "Wrong"] : ["Accept", "Reject"];
  const likelier = likelierOf(row),
    reasons = el("div.reasons");
  const takeBack = el("button.take-back", { onclick: () => decide([row, null]) }, "Undo");
  showReasons(reasons, row, likelier, signal).catch((error) => reasons.append(el("p.aside", {}, error.message)));
  return el(
    "article.detail",
    marks(row),
    el("p.eyebrow", {}, isFact(row) ? "Fact of the graph" : "Suggested fact", ...badges(row), takeBack),
    el(
      "div.statement",
      {},
      end(row.head, row.head_name, signal),
      el("div.link", { title: row.relation_name }, el("span", {}, verb(row.relation))),
      end(row.tail, row.tail_name, signal),
    ),
    verb(row.relation) !== phrase(row.relation) && el("p.aside.centred", {}, row.relation_name),
    el("div.actions", {}, button("accepted", yes, "A"), button("rejected", no, "R"), chance(row)),
    likelier &&
      el(
        "div.likelier",
        {},
        el(
          "div",
          {},
          el("p.eyebrow", {}, `Likelier · ${percent(row.likelier_probability)} among the alternatives`),
          el(
            "p.clamped",
            {},
            entityLink(likelier.head, likelier.head_name),
            ` ${verb(row.relation)} `,
            entityLink(likelier.tail, likelier.tail_name),
          ),
        ),
        button("replaced", "Replace", "L"),
      ),
    reasons,
  );
}

export const badges = (row) => ["accepted", "rejected"].map((kind) => el(`span.badge.${kind}`, {}, verdict(row, kind)));

function chance(row) {
  const share = row.probability ?? row.confidence;
  if (share == null) return null;
  return el(
    "div.chance",
    {},
    el("span", {}, el("b", {}, percent(share)), row.probability == null ? " confidence" : " likely to be true"),
    el("div.bar", {}, el("div", { style: `width: ${100 * share}%` })),
  );
}

function end(label, name, signal) {
  const card = el("div.end", {}, el("h2.clamped", {}, entityLink(label, name)));
  get("entity", { entity: label }, signal).then(
    ({ types, description }) => {
      const about = el(
        "p.about",
        {},
        types.slice(0, 2).map(typeTag),
        label !== name && el("code", { title: label }, label),
      );
      card.append(about, el("p.aside.clamped", { title: description }, description));
    },
    () => {},
  ); // the name says enough
  return card;
}

async function showReasons(into, row, likelier, signal) {
  const names = new Map(
    [row, likelier].filter(Boolean).flatMap((each) => [
      [each.head, each.head_name],
      [each.tail, each.tail_name],
    ]),
  );
  const claim = { fact: factOf(row), kind: isFact(row) ? "doubted" : "suggested" };
  const { head, relation, tail } = row;
  if (!row.reasons && run.explains && !row.known) {
    row.reasons = (await get("predict", { head, relation, tail, explain: true }, signal))[0].reasons;
  }
  if (row.reasons?.length) into.append(el("h3", {}, "Why"));
  for (const reason of row.reasons ?? []) {
    const { facts, names: more } = reason;
    for (const [label, name] of Object.entries(more ?? {})) names.set(label, name);
    const newcomer = likelier && (likelier.head === head ? likelier.tail : likelier.head);
    const isOfLikelier = facts.some(([first, , second]) => first === newcomer || second === newcomer);
    const claims = isOfLikelier ? [{ fact: factOf(likelier), kind: "suggested" }, claim] : [claim];
    const [, said, record] = told(reason).match(/^(.*?)(?:; (true for [\d%]+ of [\d,]+ such cases?))?$/s);
    into.append(
      el(
        "section.reason",
        {},
        el("p", {}, said),
        record && el("p.record", {}, record),
        facts.length > 0 && picture(claims, facts, names, said, signal),
      ),
    );
  }
  if (row.reasons?.some((reason) => reason.facts.length)) return;
  const links = (await get("links", { head, tail }, signal)).filter((link) => `${factOf(link)}` !== `${claim.fact}`);
  for (const link of links) names.set(link.head, link.head_name).set(link.tail, link.tail_name);
  into.append(el("h3", {}, "How the graph connects them"));
  if (!run.explains)
    into.append(el("p.aside", {}, "This model gives no reasons, so it may have judged by other facts."));
  into.append(
    el(
      "section.reason",
      {},
      links.length
        ? picture([claim], links.map(factOf), names, links.map(sentence).join("; "), signal)
        : el("p", {}, "No other fact joins the two, and they have no neighbour in common."),
    ),
  );
}
