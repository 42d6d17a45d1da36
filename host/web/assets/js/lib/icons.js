// Line icons on a grid of 16.

import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5z";

const PATHS = {
  alert: "M8 2.2l6.3 11.3H1.7zM8 6.7v2.8M8 11.4v.1",
  ban: `${RING}M3.7 3.7l8.6 8.6`,
  box: "M8 1.8l5.5 3v6.4l-5.5 3l-5.5-3V4.8zM2.7 4.9L8 7.8l5.3-2.9M8 7.8V14",
  branch: "M4.5 2v8.5M4.5 10.5a1.75 1.75 0 1 0 .01 0M11.5 2.5a1.75 1.75 0 1 0 .01 0M11.5 6c0 3-7 1.5-7 4.5",
  check: `${RING}M5.4 8.2l1.8 1.8l3.4-3.8`,
  chevron: "M6 4l4 4l-4 4",
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  differs: `${RING}M8 11V5.2M5.6 7.4L8 5l2.4 2.4`,
  diff: "M8 2.5v7M4.5 6h7M4.5 13h7",
  lock: "M3.5 7h9v7h-9zM5.3 7V4.8a2.7 2.7 0 0 1 5.4 0V7",
  missing: `${RING}M5.5 8h5`,
  moon: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1z",
  pause: `${RING}M6.5 5.8v4.4M9.5 5.8v4.4`,
  play: "M5 3l8 5l-8 5z",
  question: `${RING}M6.2 6.4a1.85 1.85 0 1 1 2.7 1.6c-.6.3-.9.6-.9 1.2M8 11.2v.1`,
  refresh: "M13.3 8a5.3 5.3 0 1 1-1.7-3.9L13.3 5.7M13.3 2.5v3.2h-3.2",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9zM10.4 10.4L13.8 13.8",
  shield: "M8 1.7l5.3 1.9v4.2c0 3-2.2 5.3-5.3 6.5c-3.1-1.2-5.3-3.5-5.3-6.5V3.6zM8 5.2v3.1M8 10.4v.1",
  sun: "M8 5.3a2.7 2.7 0 1 0 .01 0M8 1.5v1.3M8 13.2v1.3M1.5 8h1.3M13.2 8h1.3M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9",
  sync: "M2.5 5.5h11M10.5 2.5l3 3l-3 3M13.5 10.5h-11M5.5 13.5l-3-3",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: PATHS[name] }));
}
