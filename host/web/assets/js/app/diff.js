// What a sync would change. It takes a fetch and a render, so it is worked out only when asked for.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, button, commit, empty, failureNotice, loading, notice, number, objectName, pill } from "../lib/parts.js";
import { apiUrl } from "../lib/routes.js";

const ACTIONS = {
  delete: ["bad", "Delete"],
  keep: ["quiet", "Keep"],
  change: ["busy", "Change"],
  create: ["good", "Create"],
};
const LINES = { "+": "ins", "-": "del", "@": "span.hunk" };

// Past this many, each change is drawn when it is opened.
const OPEN_AT_ONCE = 30;

const lines = (text) =>
  text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => h(LINES[line[0]] ?? "span", null, line));

export function diffTab(redraw, app) {
  let state = {};

  async function compare() {
    state = { isRunning: true };
    redraw();
    state = await post(apiUrl(app, "/diff")).then(
      (diff) => ({ diff, at: new Date().toISOString(), toggled: new Map() }),
      (failure) => ({ failure }),
    );
    redraw();
  }

  function change(change, index) {
    const { toggled } = state;
    const open = toggled.get(change) ?? index < OPEN_AT_ONCE;
    const onclick = (event) => {
      event.preventDefault();
      toggled.set(change, !open);
      redraw();
    };
    const summary = [
      pill(...ACTIONS[change.action]),
      objectName(change),
      change.held && pill("held", "Held"),
      h("span.soft", null, change.note),
    ];
    const body = open && change.diff ? h("pre.diff", null, lines(change.diff)) : null;
    return h("details.change", { open }, h("summary", { "data-step": true, onclick }, summary), body);
  }

  function result({ revision, refusal, changes, hold, messages }) {
    const counts = Object.keys(ACTIONS).flatMap((action) => {
      const count = changes.filter((change) => change.action === action).length;
      return count ? [pill(ACTIONS[action][0], `${number(count)} to ${action}`)] : [];
    });
    const when = h("p.soft", null, revision ? [commit(revision), " against the cluster, "] : "Tried ", ago(state.at));
    const paragraphs = (texts) => texts.map((text) => h("p", null, text));
    return [
      h("div.diff-summary", null, counts, when, button("Compare again", { class: "small last", onclick: compare })),
      refusal &&
        notice(
          { tone: "bad", icon: "ban", title: `The render is refused: ${refusal.reason}` },
          h("pre", null, refusal.message),
        ),
      hold &&
        notice(
          { tone: "held", icon: "shield", title: `The guard would hold this: ${hold.rules.join(", ")}` },
          paragraphs(hold.reasons),
        ),
      messages.length > 0 && notice({ tone: "quiet", icon: "alert", title: "Notes" }, paragraphs(messages)),
      !refusal && !changes.length && empty("check", "No differences", h("p", null, "A sync would change nothing.")),
      changes.map(change),
    ];
  }

  function draw() {
    if (state.isRunning) return loading("Rendering and comparing…");
    if (state.diff) return h("div.stack.padded", null, result(state.diff));
    const start = button("Compare now", { class: "primary", id: "compare", onclick: compare });
    if (state.failure)
      return h("div.stack.padded", null, failureNotice("Cannot compare", state.failure), h("p", null, start));
    const text =
      "Renders the latest commit on this machine and compares it with the cluster, as you. Secrets are masked.";
    return empty("diff", "What would a sync change?", h("p", null, text), start);
  }

  return { draw };
}
