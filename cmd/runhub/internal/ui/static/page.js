// Keeps the view current, and the filters in the URL.

import { patch } from "./patch.js";

const refreshInterval = 2000;
// Longer than the server waits for the manager.
const answerTimeout = 20000;
const typingPause = 150;

const byId = (id) => document.getElementById(id);
let timer;
let request;

function schedule(delay, then) {
  clearTimeout(timer);
  request?.abort();
  timer = setTimeout(() => refresh().then((shown) => shown && then?.()), delay);
}

// Resolves to whether the view was replaced.
async function refresh() {
  if (document.hidden) return false;
  const own = (request = new AbortController());
  let status = 0;
  let fresh;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.any([own.signal, AbortSignal.timeout(answerTimeout)]) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    status = response.status;
  } catch {
    // The notice below tells of it.
  }
  if (own.signal.aborted) return false;
  schedule(refreshInterval);

  const answered = Boolean(fresh?.getElementById("main"));
  byId("locked").hidden = status !== 401;
  byId("gone").hidden = answered || status === 401;
  byId("offline").hidden = answered;
  byId("freshness").hidden = !answered;
  if (answered) show(fresh, status);
  return answered;
}

function show(fresh, status) {
  patch(byId("notices"), fresh.getElementById("notices"));
  patch(byId("freshness"), fresh.getElementById("freshness"));
  // While the manager is out of reach, the last that was known beats an error.
  if (status === 503) return;
  const focused = document.activeElement;
  patch(byId("main"), fresh.getElementById("main"));
  document.title = fresh.title;
  if (!focused.isConnected) byId("main").focus({ preventScroll: true });
}

function announce(text) {
  byId("announcer").textContent = text;
}

function applyFilters(delay) {
  const query = new URLSearchParams([...new FormData(byId("filters"))].filter(([, value]) => value)).toString();
  history.replaceState(null, "", query ? `/?${query}` : "/");
  schedule(delay, () => announce((byId("tally") ?? byId("empty")).textContent));
}

async function copy(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command);
    button.textContent = "Selected";
  }
  announce(button.textContent);
  button.toggleAttribute("data-held", true);
  setTimeout(() => button.removeAttribute("data-held"), refreshInterval);
}

document.addEventListener("input", (event) => applyFilters(event.target.id === "q" ? typingPause : 0));
document.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilters(0);
});
document.addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) copy(event.target);
});
document.addEventListener("keydown", (event) => {
  const search = byId("q");
  if (event.key === "/" && search && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("visibilitychange", () => schedule(0));
schedule(refreshInterval);
