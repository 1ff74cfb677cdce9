// A list to work through, beside the detail of its selected row.

import { told, verb } from "./api.js";
import { decide, decisionOn, keyOf, marks } from "./deciding.js";
import { badges, detail, likelierOf } from "./detail.js";
import { el, message, percent } from "./dom.js";

const PAGE = 50,
  MOST = 1000;

export class Board {
  rows = [];
  selected = null;

  // `signal` aborts when the screen is left.
  constructor(header, signal) {
    this.signal = signal;
    this.list = el("div.rows", { role: "listbox", tabindex: 0, "aria-label": "To review" });
    this.below = el("div.below");
    this.pane = el("section.pane");
    this.nodes = [el("section.column", {}, header, el("div.scroller", {}, this.list, this.below)), this.pane];
    document.addEventListener("undone", ({ detail: key }) => this.select(this.rows.find((row) => keyOf(row) === key)), {
      signal,
    });
    signal.addEventListener("abort", () => this.showing?.abort());
  }

  // `fetch(top)` gives the first rows. `waiting` and `empty` are a message's title and text.
  async load(fetch, { waiting, empty, page = PAGE }) {
    const loading = (this.loading = Symbol());
    this.rows = [];
    this.list.replaceChildren();
    this.pane.replaceChildren();
    this.selected = null;
    const extend = async (top) => {
      this.more = null;
      this.below.replaceChildren(message(...waiting, "waiting"));
      try {
        const rows = await fetch(top);
        if (loading !== this.loading || this.signal.aborted) return;
        const shown = new Set(this.rows.map(keyOf)),
          added = rows.filter((row) => !shown.has(keyOf(row)));
        this.rows.push(...added);
        this.list.append(...added.map((row, index) => this.item(row, shown.size + index)));
        if (rows.length === top && top < MOST) this.more = () => extend(Math.min(top + page, MOST));
        const last = this.more ? el("button", { onclick: this.more }, "Show more") : "";
        this.below.replaceChildren(this.rows.length ? last : message(...empty));
        if (!this.selected || (this.selected === this.rows[shown.size - 1] && decisionOn(this.selected)))
          this.select(added[0]);
      } catch (error) {
        if (loading === this.loading)
          this.below.replaceChildren(message("This list could not be made", error.message, "error"));
      }
    };
    await extend(page);
  }

  item(row, index) {
    const share = row.probability ?? row.confidence;
    const name = (text) => el("b", { dir: "auto" }, text);
    return el(
      "div.row",
      { ...marks(row), id: `row-${index}`, role: "option", onclick: () => this.select(row) },
      el(
        "div.words",
        {},
        el(
          "p.clamped",
          {},
          name(row.head_name),
          " ",
          el("span.relation", {}, verb(row.relation)),
          " ",
          name(row.tail_name),
        ),
        el(
          "small",
          {},
          row.time
            ? new Date(row.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })
            : row.reasons?.[0] && told(row.reasons[0]),
        ),
      ),
      badges(row),
      share != null && el(share < 0.5 ? "span.share.low" : "span.share", {}, percent(share)),
    );
  }

  // The row need not be in the list: an entity's own facts can be judged too.
  select(row) {
    if (!row) return;
    this.selected = row;
    this.list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const item = this.list.children[this.rows.indexOf(row)];
    item?.setAttribute("aria-selected", true);
    item?.scrollIntoView({ block: "nearest" });
    this.list.setAttribute("aria-activedescendant", item?.id ?? "");
    this.showing?.abort();
    this.showing = new AbortController();
    this.pane.replaceChildren(detail(row, (kind) => this.act(kind), this.showing.signal));
    this.pane.scrollTop = 0;
  }

  move(by) {
    const index = this.rows.indexOf(this.selected) + by;
    if (index === this.rows.length) this.more?.();
    else this.select(this.rows[index]);
  }

  act(kind) {
    const row = this.selected,
      likelier = row && likelierOf(row);
    if (!row || (kind === "replaced" && !likelier)) return;
    if (kind === "replaced") decide([row, "rejected"], [likelier, "accepted"]);
    else decide([row, kind]);
    if (this.rows.includes(row)) this.move(1);
  }
}
