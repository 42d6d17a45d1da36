// The keyboard.

import { isDialogOpen, showDialog } from "./lib/dialog.js";
import { h } from "./lib/dom.js";
import { fleetUrl, go } from "./lib/routes.js";
import { toggleTheme } from "./shell.js";

const HELP = [
  [["/"], "Search"],
  [["j", "k"], "Next and previous row"],
  [["Enter"], "Open the row"],
  [["Esc"], "Clear the search, or go up"],
  [["1", "…", "5"], "An Application's tabs"],
  [["t"], "Light or dark"],
  [["?"], "This help"],
];

export function showHelp() {
  const line = ([keys, what]) =>
    h(
      "div",
      null,
      h(
        "dt",
        null,
        keys.map((key) => (key === "…" ? key : h("kbd", null, key))),
      ),
      h("dd", null, what),
    );
  showDialog("Keyboard", [h("dl.keys", null, HELP.map(line))], "Close");
}

function stepThroughRows(by) {
  const rows = [...document.querySelectorAll("[data-step]")].filter((row) => row.checkVisibility());
  rows[Math.max(0, rows.indexOf(document.activeElement.closest("[data-step]")) + by)]?.focus();
}

function search() {
  const box = () => document.querySelector("input[type=search]");
  if (!box()) go(fleetUrl());
  box()?.focus();
  box()?.select();
}

function inSearchBox({ key, target }, step) {
  if (key === "ArrowDown" || key === "Enter") return () => step(1);
  if (key !== "Escape") return null;
  return () => {
    target.value = "";
    target.dispatchEvent(new Event("input"));
    target.blur();
  };
}

function elsewhere({ key }, step, view) {
  if (/^[1-9]$/.test(key)) return () => document.querySelectorAll("[role=tab]")[key - 1]?.click();
  const actions = { "/": search, j: () => step(1), k: () => step(-1), Escape: view.up, t: toggleTheme, "?": showHelp };
  return actions[key];
}

export function onKey(event, view) {
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.matches("select");
  if (isTaken || isDialogOpen()) return;
  const choose = event.target.matches("input[type=search]") ? inSearchBox : elsewhere;
  const action = choose(event, view.step ?? stepThroughRows, view);
  if (!action) return;
  event.preventDefault();
  action();
}
