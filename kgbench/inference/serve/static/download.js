// The dialog that hands the work over.

import { get, request } from "./api.js";
import { saved } from "./deciding.js";
import { $, el } from "./dom.js";

export function setUpDownload() {
  const dialog = $("#download"),
    form = $("#download form"),
    state = $("#download-state");
  let waiting;
  dialog.addEventListener("close", () => (waiting?.abort(), (state.textContent = "")));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    waiting?.abort();
    const { signal } = (waiting = new AbortController());
    const options = Object.fromEntries(new FormData(form));
    const relation = new URLSearchParams(location.hash.slice(1)).get("relation");
    state.textContent = "Preparing the file…";
    try {
      await saved();
      if (Number(options.suggestions)) await get("suggestions", { relation, top: options.suggestions }, signal);
      const response = await request("download", { ...options, relation }, { signal });
      const href = URL.createObjectURL(await response.blob());
      el("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      dialog.close();
    } catch (error) {
      if (!signal.aborted) state.textContent = error.message;
    }
  });
}
