// The addresses of the views.

const named = ({ namespace, name }) => `${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export const appUrl = (app) => `/apps/${named(app)}`;
export const holdUrl = (app) => `/holds/${named(app)}`;
export const apiUrl = (app, part = "") => `/api/apps/${named(app)}${part}`;

/** Which view the address names, and for which Application. */
export function route() {
  const [, view, namespace, name] = location.pathname.split("/");
  return name ? { view, app: { namespace, name } } : { view: "fleet" };
}

export const query = () => new URLSearchParams(location.search);

/** Changes the address's query in place. An empty value is left out. */
export function setQuery(changes) {
  const pairs = Object.entries({ ...Object.fromEntries(query()), ...changes });
  const text = new URLSearchParams(pairs.filter(([, value]) => value)).toString();
  history.replaceState(null, "", location.pathname + (text && `?${text}`));
}

export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

let fleetQuery = "";

/** The fleet, with the filters that it last had. */
export function fleetUrl() {
  if (route().view === "fleet") fleetQuery = location.search;
  return `/${fleetQuery}`;
}
