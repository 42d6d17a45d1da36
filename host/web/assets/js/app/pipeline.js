// The way from each source, through its stages, to the destination.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const step = (kind, iconName, title, detail) =>
  h(
    "li",
    { class: kind },
    h("div.step", null, h("strong", null, iconName && icon(iconName), title), h("small", null, detail)),
  );

function stages({ stages, isChart, lendsAs }) {
  if (lendsAs) return step("stage", null, `$${lendsAs}`, "lends its files");
  if (!stages.length)
    return isChart ? step("stage", null, "helm", "a chart") : step("stage", null, "detected", "from the folder");
  return stages.map(({ name, settings }, index) =>
    step("stage", null, name, settings.join(", ") || `stage ${index + 1}`),
  );
}

export function pipeline({ row, sources }) {
  const way = (source) =>
    h(
      "ol.pipeline",
      { "aria-label": "Pipeline" },
      step(
        "source",
        "branch",
        `${source.path || "."} @ ${source.revision || (source.isChart ? "latest" : "HEAD")}`,
        source.repository,
      ),
      stages(source),
      !source.lendsAs &&
        step("destination", "box", row.target || "no default namespace", row.cluster || "this cluster"),
    );
  return sources.map(way);
}
