// Requests to `holdfast ui`. The token is kept in storage that is tied to this port, as a cookie would not be.

const TOKEN = "holdfast.token";

export class Failure extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Trades the code in the link for the token. A used link does no harm in the browser that used it. */
export async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname + location.search);
  const session = await post("/session", { code }).catch(() => null);
  if (session) localStorage.setItem(TOKEN, session.token);
}

async function send(path, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ""}`, ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Failure(0, "holdfast ui does not answer. Is it still running?");
  });
  if (!response.ok) throw new Failure(response.status, await response.text());
  return response;
}

export async function get(path) {
  return (await send(path, {})).json();
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Each line of an answer that goes on, as JSON. */
export async function* lines(path, signal) {
  const reader = (await send(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = chunk.value.split("\n");
    parts[0] = partial + parts[0];
    partial = parts.pop();
    for (const line of parts) yield JSON.parse(line);
  }
}

/** Something to read again and again. One request runs at a time, so an old answer never replaces a newer one. */
export function resource(path, changed) {
  let isLoading = false;
  let isStale = false;
  const state = {
    value: null,
    failure: null,
    async load() {
      isStale = true;
      if (isLoading) return;
      isLoading = true;
      while (isStale) {
        isStale = false;
        const outcome = await get(path).then(
          (value) => ({ value, failure: null }),
          (failure) => ({ failure }),
        );
        Object.assign(state, outcome);
        changed();
      }
      isLoading = false;
    },
  };
  return state;
}
