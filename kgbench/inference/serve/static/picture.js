// A reason as a small graph: the fact in question along the bottom, and the facts that speak of it around.

import cytoscape from "./vendor/cytoscape/cytoscape.esm.min.mjs";
import { brief, phrase } from "./api.js";
import { address, el } from "./dom.js";

const FONT = 13,
  WIDEST = 140,
  ROW = 78,
  MARGIN = 30;
const ruler = document.createElement("canvas").getContext("2d");

// `claims` are dashed: {fact, kind}. The first sets the layout. `names` maps a label to its name.
export function picture(claims, facts, names, description, signal) {
  const [head, , tail] = claims[0].fact;
  const edges = [...claims, ...facts.map((fact) => ({ fact, kind: "fact" }))];
  const distinct = [...new Map(edges.reverse().map((edge) => [JSON.stringify(edge.fact), edge])).values()].reverse();
  const places = layout(
    head,
    tail,
    distinct.map((edge) => edge.fact),
    claims.flatMap(({ fact }) => [fact[0], fact[2]]),
  );
  const levels = [...places.values()].map((place) => place.level);
  const container = el("div.picture", { role: "img", "aria-label": description });
  container.style.height = `${(Math.max(...levels) - Math.min(...levels)) * ROW + 2 * MARGIN + (head === tail ? ROW : 0)}px`;
  let graph;
  const sizes = new ResizeObserver(() => {
    graph?.destroy();
    if (container.clientWidth) graph = draw(container, places, distinct, names, [head, tail]);
  });
  sizes.observe(container);
  signal.addEventListener("abort", () => (sizes.disconnect(), graph?.destroy()));
  return container;
}

// By label: `x` from 0 to 1, and a `level` above the fact in question.
function layout(head, tail, facts, claimed) {
  const [fromHead, fromTail] = [steps(head, tail, facts), steps(tail, head, facts)];
  const places = new Map([
    [tail, { x: 1, level: 0 }],
    [head, { x: 0, level: 0 }],
  ]);
  const isTaken = (x, level) =>
    [...places.values()].some((other) => other.level === level && Math.abs(other.x - x) < 0.3);
  for (const label of facts.flatMap(([first, , second]) => [first, second])) {
    if (places.has(label)) continue;
    const [before, after] = [fromHead.get(label), fromTail.get(label)];
    let x = before ? 1 : after ? 0 : 0.5; // one that stands in for an end lies above that end
    let level = claimed.includes(label) ? -1 : 1;
    if (before && after) {
      const between = before + after - 1; // a long path goes up, across and down
      if (between > 2 && before > 1 && after > 1) [x, level] = [between > 3 ? (before - 2) / (between - 3) : 0.5, 2];
      else x = between === 1 ? 0.5 : before === 1 ? 0 : 1;
    }
    while (isTaken(x, level)) level = level > 0 ? -level : 1 - level;
    places.set(label, { x, level });
  }
  return places;
}

// How many facts away each entity is, without passing through `avoided`.
function steps(start, avoided, facts) {
  const found = new Map([[start, 0]]);
  for (const [label, count] of found) {
    for (const [first, , second] of facts) {
      const other = first === label ? second : second === label ? first : avoided;
      if (other !== avoided && !found.has(other)) found.set(other, count + 1);
    }
  }
  return found;
}

function draw(container, places, edges, names, ends) {
  const style = getComputedStyle(container);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const ids = new Map([...places.keys()].map((label, index) => [label, `n${index}`]));
  const span = Math.max(330, Math.min(560, container.clientWidth - WIDEST - 2 * MARGIN));
  ruler.font = `600 ${FONT}px ${style.fontFamily}`;
  const nodes = [...places].map(([label, { x, level }]) => {
    const name = names.get(label) ?? label,
      text = clipped(brief(name));
    const data = { id: ids.get(label), label, name, text, width: ruler.measureText(text).width + 22 };
    return { data, position: { x: x * span, y: -level * ROW }, classes: ends.includes(label) ? "end" : "" };
  });
  const arrows = edges.map(({ fact: [head, relation, tail], kind }) => {
    const name = phrase(relation),
      text = clipped(brief(name)) + (kind === "fact" ? "" : " ?");
    return { data: { source: ids.get(head), target: ids.get(tail), name, text }, classes: kind };
  });
  const font = { label: "data(text)", "font-family": style.fontFamily };
  const dashed = (tone) => ({
    "line-style": "dashed",
    width: 2,
    color: tone,
    "line-color": tone,
    "target-arrow-color": tone,
  });
  const graph = cytoscape({
    container,
    elements: { nodes, edges: arrows },
    layout: { name: "preset", padding: 12 },
    maxZoom: 1,
    pixelRatio: Math.max(2, devicePixelRatio), // its text is blurred otherwise
    autoungrabify: true,
    autounselectify: true,
    boxSelectionEnabled: false,
    userPanningEnabled: false,
    userZoomingEnabled: false,
    style: Object.entries({
      node: {
        ...font,
        "font-size": FONT,
        color: colour("ink"),
        "text-valign": "center",
        shape: "round-rectangle",
        height: 30,
        width: "data(width)",
        "background-color": colour("card"),
        "border-width": 1,
        "border-color": colour("faint"),
      },
      "node.end": { "background-color": colour("accent-soft"), "border-color": colour("accent"), "font-weight": 600 },
      edge: {
        ...font,
        "font-size": FONT - 1,
        color: colour("muted"),
        width: 1.5,
        "curve-style": "bezier",
        "line-color": colour("faint"),
        "target-arrow-color": colour("faint"),
        "target-arrow-shape": "triangle",
        "text-background-color": colour("page"),
        "text-background-opacity": 1,
        "text-background-padding": "3px",
        "control-point-step-size": 46,
      },
      "edge.suggested": dashed(colour("accent")),
      "edge.doubted": dashed(colour("bad")),
    }).map(([selector, rules]) => ({ selector, style: rules })),
  });
  graph.on("tap", "node", ({ target }) => (location.hash = address({ view: "entity", entity: target.data("label") })));
  graph.on("mouseover mouseout", "node, edge", ({ target, type }) => {
    container.title = type === "mouseover" ? target.data("name") : "";
    container.style.cursor = type === "mouseover" && target.isNode() ? "pointer" : "";
  });
  return graph;
}

function clipped(text) {
  const letters = [...text.slice(0, 80).replace(/\s+/g, " ")];
  if (ruler.measureText(letters.join("")).width <= WIDEST) return letters.join("");
  while (ruler.measureText(`${letters.join("")}…`).width > WIDEST) letters.pop();
  return `${letters.join("")}…`;
}
