// Asking the controller for something.

import { post } from "../lib/api.js";
import { confirm } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { button, failureNotice, shortRevision } from "../lib/parts.js";
import { apiUrl } from "../lib/routes.js";

export function actions(redraw, app) {
  /** The latest request: what it was, and then its id or its failure. */
  let asked = null;

  async function ask(name, body) {
    const mine = (asked = { name });
    await post(apiUrl(app, "/request"), body).then(
      ({ id }) => (mine.id = id),
      (failure) => (mine.failure = failure),
    );
    redraw();
  }

  function askToSync(label, text, request) {
    const prune = h("input", { type: "checkbox", name: "prune" });
    const act = () => ask(label, { ...request, prune: prune.checked });
    const option = h("label.option", null, prune, "Also delete what is no longer rendered, if the guard agrees");
    confirm({ title: `${label} ${app.name}?`, label, act }, h("p", null, text), option);
  }

  function buttons({ row }) {
    const request = (label, action) => () => ask(label, { action });
    const resume = button(
      "Resume",
      { class: row.suspended && "primary", onclick: request("Resume", "resume") },
      "play",
    );
    if (row.suspended) return h("div.actions", null, resume);
    const sync = () => askToSync("Sync", "This applies the latest commit, and runs its hooks.", { action: "sync" });
    return h(
      "div.actions",
      null,
      row.reason === "RolledBack" && resume,
      button("Suspend", { onclick: request("Suspend", "suspend") }, "pause"),
      button("Refresh", { onclick: request("Refresh", "refresh") }, "refresh"),
      button("Sync", { class: "primary", onclick: sync }, "sync"),
    );
  }

  function outcome({ status }) {
    if (asked?.failure) return failureNotice(`${asked.name} was not accepted`, asked.failure);
    if (asked?.id && asked.id === status.request) asked.isTakenUp = true;
    const text = asked?.isTakenUp ? "the controller has taken it up." : "waiting for the controller…";
    return h("p.asked", { role: "status" }, asked?.id ? `${asked.name}: ${text}` : null);
  }

  function rollBack({ id, revision }) {
    const text = `It goes back to ${shortRevision(revision)}, until a new commit or until it is resumed.`;
    askToSync("Roll back", text, { action: "rollback", to: id });
  }

  return { buttons, outcome, rollBack };
}
