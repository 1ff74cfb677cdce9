// Search as you type.

import { get } from "./api.js";
import { typeTag } from "./detail.js";
import { $, address, counted, el } from "./dom.js";

export function setUpSearch() {
  const input = $("#search"),
    list = $("#found");
  let found = [],
    active = 0,
    asking,
    answered;

  function show(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }

  function highlight(index) {
    active = (index + found.length) % found.length;
    found.forEach((_, place) => list.children[place].setAttribute("aria-selected", place === active));
    input.setAttribute("aria-activedescendant", `found-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function open(entity) {
    if (!entity) return;
    location.hash = address({ view: "entity", entity: entity.label });
    input.value = "";
    found = [];
    input.blur();
  }

  // The mouse goes down before the box loses its focus, and the list with it.
  const item = (entity, index) =>
    el(
      "li",
      { id: `found-${index}`, role: "option", onmousedown: () => open(entity) },
      el(
        "div.words",
        {},
        el("p", { dir: "auto" }, entity.name),
        el("small", {}, [entity.label !== entity.name && entity.label, entity.description].filter(Boolean).join(" · ")),
      ),
      entity.types.slice(0, 1).map(typeTag),
      el("small", {}, counted(entity.facts, "fact")),
    );

  async function ask() {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    let nothing = "Nothing has that name.";
    try {
      found = await get("search", { q: input.value }, signal);
    } catch (error) {
      if (signal.aborted) return;
      [found, nothing] = [[], error.message];
    }
    list.replaceChildren(...(found.length ? found.map(item) : [el("li.aside", {}, nothing)]));
    show(input.value.trim() !== "" && document.activeElement === input);
    highlight(0);
  }

  for (const type of ["input", "focus"]) input.addEventListener(type, () => (answered = ask()));
  input.addEventListener("blur", () => show(false));
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (isComposing) return; // Enter and the arrows then choose among an input method's characters
    if (key === "ArrowDown" || key === "ArrowUp") highlight(active + (key === "ArrowDown" ? 1 : -1));
    else if (key === "Enter") answered.then(() => open(found[active]));
    else if (key === "Escape") input.blur();
  });
}
