const ALTERNATIVES = 3, LONGEST_WITH_ALTERNATIVES = 500, WARNINGS_SHOWN = 10;
// In milliseconds. A longer text gets longer to be answered.
const TIME_LIMIT = 10_000, TIME_PER_CHARACTER = 5, RETRY_PAUSE = 3000, PROGRESS_PAUSE = 500;
// The page retries the first kind by itself. The second would be refused again. 0 stands for no answer.
const TEMPORARY_STATUSES = [0, 429, 502, 503, 504], FINAL_STATUSES = [400, 413];
const NO_ANSWER = "The server does not answer. Is mt serve still running?";
const byId = (id) => document.getElementById(id);

// Text reaches the page through textContent only, so it stays text.
function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

const button = (label, onclick) => Object.assign(element("button", "", label), { onclick });

function warningLines(warnings) {
  const lines = warnings.slice(0, WARNINGS_SHOWN).map((warning) => element("p", "warning", warning));
  const more = warnings.length - WARNINGS_SHOWN;
  return more > 0 ? [...lines, element("p", "faint", `and ${more} more`)] : lines;
}

function errorLine(error, retry) {
  const line = element("p", "warning", error.message);
  if (!FINAL_STATUSES.includes(error.status)) line.append(button("Try again", retry));
  return line;
}

// Requests

const failure = (message, status) => Object.assign(new Error(message), { status });
const commonFields = () => ({ source: SOURCE, target: TARGET, api_key: byId("key").value });

function noAnswer() {
  throw failure(NO_ANSWER, 0);
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(noAnswer);
  if (response.ok) return response;
  if (response.status === 403 && (await settings(options?.signal)).keyRequired) {
    byId("key-box").hidden = false;
    throw failure(byId("key").value ? "That API key is wrong." : "This server needs an API key. Type it in the box above.");
  }
  const { error = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw failure(error, response.status);
}

const askJson = async (url, options) => (await ask(url, options)).json().catch(noAnswer);
const settings = (signal) => fetch("frontend/settings", { signal }).then((response) => response.json()).catch(noAnswer);

// Translating as you type

function show({ translatedText = "", alternatives = [], warnings = [], match, error }) {
  byId("match").hidden = !match;
  if (match) {
    const kind = match.similarity === 1 ? "Exact match" : `Near match (${Math.min(99, Math.round(100 * match.similarity))}%)`;
    byId("match-kind").replaceChildren(`${kind} `, element("small", "", `in ${match.origin}`));
    byId("match-source").textContent = match.source;
    byId("match-text").textContent = match.text;
  }
  byId("translation").textContent = translatedText;
  byId("alternatives").replaceChildren(...alternatives.map((text) => element("p", "sentence", text)));
  byId("others").hidden = !alternatives.length;
  byId("warnings").replaceChildren(...warningLines(warnings));
  byId("note")?.toggleAttribute("hidden", !warnings.length);
  // An error that is still there is left alone, or a screen reader would read it out at each retry.
  const isShown = error && byId("failure").textContent.startsWith(error.message);
  if (!isShown) byId("failure").replaceChildren(...(error ? [errorLine(error, translateSoon)] : []));
  setPending(false);
}

// While an answer is pending, the last one is dimmed and cannot be copied.
function setPending(isPending) {
  byId("answer").classList.toggle("stale", isPending);
  byId("translation").setAttribute("aria-busy", isPending);
  byId("pending").hidden = !isPending;
  Object.assign(byId("copy"), { hidden: !byId("translation").textContent, disabled: isPending, textContent: "Copy" });
}

let pause, latest;

function translateSoon() {
  clearTimeout(pause);
  latest?.abort(); // an old answer must not replace a newer one, and the server can drop the work
  const q = byId("source").value;
  if (!q.trim()) return show({});
  setPending(true);
  pause = setTimeout(translateText, TYPING_PAUSE, q, TIME_LIMIT + TIME_PER_CHARACTER * q.length);
}

async function translateText(q, timeLimit) {
  const request = (latest = new AbortController());
  const timer = setTimeout(() => request.abort("too slow"), timeLimit);
  const alternatives = q.length <= LONGEST_WITH_ALTERNATIVES ? ALTERNATIVES : 0;
  const body = JSON.stringify({ q, alternatives, ...commonFields() });
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body, signal: request.signal };
  const answer = await askJson("translate", options).catch((error) => ({ error }));
  clearTimeout(timer);
  const isTooSlow = request.signal.reason === "too slow";
  if (request.signal.aborted && !isTooSlow) return;
  if (isTooSlow) {
    answer.error = failure("The server is taking too long to answer.", 0);
    timeLimit *= 2; // so that a server that is only slow gets to the end at last
  }
  show(answer);
  if (TEMPORARY_STATUSES.includes(answer.error?.status)) pause = setTimeout(translateText, RETRY_PAUSE, q, timeLimit);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(byId("translation").textContent);
  } catch {
    getSelection().selectAllChildren(byId("translation")); // over plain HTTP, only localhost has navigator.clipboard
    if (!document.execCommand("copy")) return;
  }
  byId("copy").textContent = "Copied";
}

// Files go one at a time, as a browser opens only six connections to a server, and typing needs one.

let lastFile = Promise.resolve();

function addFile(file) {
  const row = element("div", "sentence"), request = new AbortController();
  const bar = Object.assign(element("progress"), { ariaLabel: file.name });
  const end = (...content) => {
    if (request.signal.aborted) return;
    request.abort();
    row.replaceChildren(...content);
    row.scrollIntoView({ block: "nearest" });
  };
  const retry = () => (row.remove(), addFile(file));
  row.append(file.name, bar, button("Cancel", () => end(file.name, element("small", "", " was cancelled"))), element("p"));
  byId("files").prepend(row);
  row.scrollIntoView({ block: "nearest" });
  lastFile = lastFile
    .then(() => translateFile(file, row, request.signal))
    .then(({ link, warnings }) => (end(link, ...warningLines(warnings)), link.click()))
    .catch((error) => end(file.name, errorLine(error, retry)));
}

async function translateFile(file, row, signal) {
  const body = new FormData(), job = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const [name, value] of Object.entries({ ...commonFields(), job, file })) body.append(name, value);
  watchProgress(job, row, signal);
  const { translatedFileUrl, warnings } = await askJson("translate_file", { method: "POST", body, signal });
  // A relative URL, since behind a proxy the server does not know its public one.
  const response = await ask(`download_file/${translatedFileUrl.split("/").pop()}`, { signal });
  const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''").pop());
  const href = URL.createObjectURL(await response.blob());
  return { link: Object.assign(element("a", "", download), { href, download }), warnings };
}

// A file has no time limit, so this is also what notices a server that hangs.
async function watchProgress(job, row, signal) {
  const bar = row.querySelector("progress"), problem = row.lastChild;
  await new Promise((resolve) => setTimeout(resolve, PROGRESS_PAUSE));
  if (signal.aborted) return;
  const progress = await fetch(`progress/${job}`, { signal: AbortSignal.timeout(TIME_LIMIT) })
    .then((response) => response.json())
    .catch(() => null);
  if (progress?.done) bar.value = progress.done;
  Object.assign(problem, progress ? { className: "", textContent: "" } : { className: "warning", textContent: NO_ANSWER });
  watchProgress(job, row, signal);
}

// The text and the key survive a reload or Back, in this tab only. The answer is asked for again, so it is current.

function withStorage(action) {
  try {
    action(sessionStorage);
  } catch {} // the browser has turned it off, or the text is too long for it
}

for (const field of [byId("source"), byId("key")]) {
  const name = `${location.pathname} ${field.id}`;
  withStorage((storage) => (field.value ||= storage.getItem(name) ?? ""));
  field.addEventListener("input", () => {
    withStorage((storage) => (storage.removeItem(name), storage.setItem(name, field.value)));
    translateSoon();
  });
}
addEventListener("pageshow", translateSoon); // by now the browser has also restored the fields
byId("copy").addEventListener("click", copy);
byId("file").addEventListener("change", ({ target }) => {
  [...target.files].forEach(addFile);
  target.value = ""; // so that the same file can be chosen again
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("ready", type === "dragover");
    if (type === "drop") [...event.dataTransfer.files].forEach(addFile);
  });
}
