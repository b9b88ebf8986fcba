// Keeps the view current, and the filters in the URL.

import { patch } from "./patch.js";

// Longer than the server waits for its source.
const answerTimeout = 60000;
const typingPause = 150;
const copiedFor = 2000;

const byId = (id) => document.getElementById(id);
let timer;
let request;

// `runhub ui` prints a URL with a token. A cookie would go to every port of the machine, and storage is for this one alone.
function takeToken() {
  const address = new URL(location.href);
  if (address.protocol !== "http:" || !address.searchParams.has("token")) return;
  if (!byId("gate")) localStorage.setItem("token", address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(history.state, "", address);
}

function schedule(delay, then) {
  clearTimeout(timer);
  request?.abort();
  timer = setTimeout(() => refresh().then((shown) => shown && then?.()), delay);
}

const interval = () => 1000 * byId("main").dataset.refresh;

// Resolves to whether the view was replaced.
async function refresh() {
  if (document.hidden) return false;
  const own = (request = new AbortController());
  const token = localStorage.getItem("token");
  const began = performance.now();
  let status = 0;
  let fresh;
  try {
    const response = await fetch(location.href, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.any([own.signal, AbortSignal.timeout(answerTimeout)]),
    });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    status = response.status;
  } catch {
    // The notice below tells of it.
  }
  if (own.signal.aborted) return false;

  const locked = status === 401;
  const answered = !locked && Boolean(fresh?.getElementById("main"));
  const atGate = Boolean(byId("gate"));
  if (answered) show(fresh, status === 503 && !atGate);
  byId("locked").hidden = !locked || atGate;
  byId("gone").hidden = answered || locked;
  byId("offline").hidden = answered || atGate;
  byId("freshness").hidden = !answered;
  byId("main").removeAttribute("aria-busy");
  // A view that is slow to make is asked for less often.
  schedule(status === 200 ? Math.max(interval(), 5 * (performance.now() - began)) : Math.min(interval(), 5000));
  return answered;
}

// While the source is out of reach, the last that was known beats an error.
function show(fresh, keepContent) {
  patch(byId("top"), fresh.getElementById("top"));
  patch(byId("notices"), fresh.getElementById("notices"));
  if (keepContent) return;
  const focused = document.activeElement;
  patch(byId("main"), fresh.getElementById("main"));
  document.title = fresh.title;
  if (!focused.isConnected) byId("main").focus({ preventScroll: true });
}

function announce(text) {
  byId("announcer").textContent = text;
}

function applyFilters(delay) {
  const form = byId("filters");
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();
  history.replaceState(null, "", form.getAttribute("action") + (query && `?${query}`));
  byId("main").setAttribute("aria-busy", "true");
  schedule(delay, () => announce((byId("tally") ?? byId("empty") ?? document.querySelector("h2")).textContent));
}

// Back returns to the link that was followed, and the next page of a list starts at the same button.
function rememberFocus(link) {
  history.replaceState({ left: link.getAttribute("href") }, "");
  if (link.id) sessionStorage.setItem("focus", link.id);
}

function restoreFocus() {
  const left = history.state?.left;
  const target = left ? [...document.querySelectorAll("main a:not([tabindex])")].find((link) => link.getAttribute("href") === left) : byId(sessionStorage.getItem("focus"));
  sessionStorage.removeItem("focus");
  target?.focus();
}

// A download cannot have a header.
function download(link) {
  const address = new URL(link.href);
  const token = localStorage.getItem("token");
  if (token) address.searchParams.set("token", token);
  location.assign(address);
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
  setTimeout(() => button.removeAttribute("data-held"), copiedFor);
}

// A date is taken only once it is typed in full.
document.addEventListener("input", (event) => event.target.id === "q" && applyFilters(typingPause));
document.addEventListener("change", (event) => event.target.id !== "q" && applyFilters(0));
document.addEventListener("submit", (event) => {
  if (event.target.id !== "filters") return;
  event.preventDefault();
  applyFilters(0);
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("main a");
  if (event.target.matches("[data-copy]")) {
    copy(event.target);
  } else if (link?.matches("[data-download]")) {
    event.preventDefault();
    download(link);
  } else if (link) {
    rememberFocus(link);
  }
});
document.addEventListener("keydown", (event) => {
  const search = byId("q");
  if (event.key === "/" && search && !event.target.matches("input:not([type=radio])") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("visibilitychange", () => schedule(0, byId("gate") ? restoreFocus : undefined));

takeToken();
if (byId("gate")) {
  schedule(0, restoreFocus);
} else {
  restoreFocus();
  schedule(interval());
}
