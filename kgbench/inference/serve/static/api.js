// Requests to the server. A failure becomes an Error whose message a reviewer can read.

export async function request(path, parameters = {}, options = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(given)}`, options);
  } catch (error) {
    throw error.name === "AbortError"
      ? error
      : new Error("The server does not answer. Is kgbench serve still running?");
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  const detail = refusal.detail?.[0]?.msg ?? refusal.detail; // FastAPI's own checks give a list
  throw new Error(detail ?? `The server failed with status ${response.status}. Its terminal says why.`);
}

// The server holds a request for a long list a while, and then says with 202 that it is not ready.
export async function get(path, parameters, signal) {
  for (;;) {
    const response = await request(path, parameters, { signal });
    if (response.status !== 202) return response.json();
  }
}

export async function post(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, {}, options)).json();
}

export const run = {};

export async function loadRun() {
  Object.assign(run, await get("run"));
  run.phrases = new Map(run.relations.map(({ label, phrase }) => [label, phrase]));
}

export const phrase = (relation) => run.phrases.get(relation) ?? relation;

// Of an IRI or a path, the end says most.
export const brief = (text) => text.replace(/^(is )?(?:\w+:\/)?\/.*[/#](?=.)/, "$1");

export const verb = (relation) => brief(phrase(relation));

// The longest first, since one path may begin another.
export function told({ text, facts }) {
  const phrases = facts.map(([, relation]) => phrase(relation)).sort((a, b) => b.length - a.length);
  return phrases.reduce((shorter, long) => shorter.split(long).join(brief(long)), text);
}
