const ALTERNATIVES = 3, LONGEST_WITH_ALTERNATIVES = 500, WARNINGS_SHOWN = 10;
const byId = (id) => document.getElementById(id);

// Text reaches the page through textContent only, so it stays text.
function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

function warningLines(warnings) {
  const lines = warnings.slice(0, WARNINGS_SHOWN).map((warning) => element("p", "warning", warning));
  const more = warnings.length - WARNINGS_SHOWN;
  return more > 0 ? [...lines, element("p", "faint", `and ${more} more`)] : lines;
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is mt serve still running?");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? `The server answered ${response.status}.`);
}

const commonFields = () => ({ source: SOURCE, target: TARGET, api_key: byId("key")?.value ?? "" });

function show({ translatedText = "", alternatives = [], warnings = [], match }) {
  byId("match").hidden = !match;
  if (match) {
    const kind = match.similarity === 1 ? "Exact match" : `Near match (${Math.round(100 * match.similarity)}%)`;
    byId("match-kind").replaceChildren(`${kind} `, element("small", "", match.origin));
    byId("match-source").textContent = match.source;
    byId("match-text").textContent = match.text;
  }
  byId("translation").textContent = translatedText;
  byId("translation").ariaBusy = "false";
  byId("alternatives").replaceChildren(...alternatives.map((text) => element("p", "sentence", text)));
  byId("others").hidden = !alternatives.length;
  byId("warnings").replaceChildren(...warningLines(warnings));
  byId("note")?.toggleAttribute("hidden", !(translatedText && warnings.length));
  Object.assign(byId("copy"), { hidden: !(translatedText && navigator.clipboard), textContent: "Copy" });
}

let pause, latest;

function translateSoon() {
  clearTimeout(pause);
  latest?.abort(); // an old answer must not replace a newer one, and the server can drop the work
  latest = new AbortController();
  byId("translation").ariaBusy = "true";
  pause = setTimeout(translateText, TYPING_PAUSE, byId("source").value, latest.signal);
}

async function translateText(q, signal) {
  if (!q.trim()) return show({});
  const alternatives = q.length <= LONGEST_WITH_ALTERNATIVES ? ALTERNATIVES : 0;
  const body = JSON.stringify({ q, alternatives, ...commonFields() });
  const answer = await ask("translate", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal })
    .then((response) => response.json())
    .catch((error) => ({ warnings: [error.message] }));
  if (!signal.aborted) show(answer);
}

async function translateFile(file) {
  const row = element("div", "sentence", `Translating ${file.name}…`);
  byId("files").prepend(row);
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...commonFields(), file })) body.append(name, value);
  try {
    const answer = await (await ask("translate_file", { method: "POST", body })).json();
    // A relative URL, since behind a proxy the server does not know its public one.
    const response = await ask(`download_file/${answer.translatedFileUrl.split("/").pop()}`);
    const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''").pop());
    const href = URL.createObjectURL(await response.blob());
    const link = Object.assign(element("a", "", download), { href, download });
    row.replaceChildren(link, ...warningLines(answer.warnings));
    link.click();
  } catch (error) {
    row.replaceChildren(file.name, ...warningLines([error.message]));
  }
}

byId("source").addEventListener("input", translateSoon);
byId("key")?.addEventListener("input", translateSoon);
byId("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(byId("translation").textContent);
  byId("copy").textContent = "Copied";
});
byId("file").addEventListener("change", ({ target }) => {
  [...target.files].forEach(translateFile);
  target.value = ""; // so that the same file can be chosen again
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("ready", type === "dragover");
    if (type === "drop") [...event.dataTransfer.files].forEach(translateFile);
  });
}
translateSoon(); // a reload may have kept the text
