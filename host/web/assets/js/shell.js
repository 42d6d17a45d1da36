// What surrounds every view: the bar, the theme and the state of the connection.

import { h, patch } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { live } from "./lib/live.js";
import { empty } from "./lib/parts.js";

const THEME = "holdfast.theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "system";

export function toggleTheme() {
  const isSystemDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = root.dataset.theme === "system" ? isSystemDark : root.dataset.theme === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME, root.dataset.theme);
}

function connection() {
  if (live.connection === "connecting") return { tone: "quiet", label: "Connecting" };
  if (live.connection === "locked") return { tone: "quiet", label: "Locked" };
  if (live.connection === "lost") {
    return { tone: "bad", label: "Offline", why: "The connection to holdfast ui is lost. Is it still running?" };
  }
  if (live.trouble) return { tone: "bad", label: "Stale", why: `The cluster cannot be followed: ${live.trouble}` };
  return { tone: "good", label: "Live" };
}

export function drawShell(showHelp) {
  const { tone, label, why } = connection();
  const tool = (label, onclick, ...icons) =>
    h("button.tool", { type: "button", "aria-label": label, title: label, onclick }, icons);
  patch(
    document.getElementById("bar"),
    h("a.brand", { href: "/" }, h("img", { src: "/icon.svg", alt: "" }), "Holdfast"),
    live.about && h("span.cluster", { title: live.about.server }, live.about.context),
    h("span.connection", { class: tone }, h("span.dot"), label),
    tool("Light or dark", toggleTheme, h("span.if-light", null, icon("moon")), h("span.if-dark", null, icon("sun"))),
    tool("Keyboard help", showHelp, icon("question")),
  );
  const warning =
    why && h("p", null, icon("alert"), h("span", null, h("strong", null, "This may be out of date. "), why));
  patch(document.getElementById("connection"), warning);
}

export const locked = () =>
  empty(
    "lock",
    "This browser is not signed in",
    h("p", null, "Open the last link that ", h("code", null, "holdfast ui"), " printed. Each link works once."),
  );
