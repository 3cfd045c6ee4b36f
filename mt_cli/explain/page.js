// Tokens are the user's text, so they only ever go into textContent and title.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const BLUE = [47, 115, 230], ORANGE = [230, 120, 20], MOST_ROOMY_COLUMNS = innerWidth < 600 ? 5 : 14;
const SAMPLED_COLUMNS = 4;

// The one selection, which the map and every stage follow.
const picked = {
  language: navigator.language.startsWith("zh") ? "zh" : "en",
  kind: "decoder_cross", layer: data.focus.layer ?? 0, head: data.focus.head ?? 0, token: data.focus.token ?? 1,
};

const range = length => Array.from({length}, (_, index) => index);
const add = (parent, tag, textContent) => parent.appendChild(Object.assign(document.createElement(tag), {textContent}));
const decimals = value => value === -Infinity ? "−∞" : value.toFixed(3);

// A stage's matrix and its labels. A stack with fewer layers, or a sentence with fewer tokens, shows its last.
function stageOf(id, head = picked.head) {
  const {section, inEncoder, layers} = data.stages[id];
  const layer = Math.min(picked.layer, layers.length - 1), packed = layers[layer];
  const {shape: [heads, height, width], isCut, isByKey} = packed;
  packed.values ??= new Float32Array(Uint8Array.from(atob(packed.float32), byte => byte.charCodeAt(0)).buffer);
  const averaged = head === "mean" ? range(heads) : [Math.min(head, heads - 1)];
  const at = (row, column) => averaged.reduce((sum, one) => sum + packed.values[(one * height + row) * width + column], 0);
  return {
    layer, isCut,
    matrix: range(height).map(row => range(width).map(column => at(row, column) / averaged.length)),
    rows: data.rows[inEncoder ? "encoder" : "decoder"],
    columns: isByKey ? data.keys[section] : range(width),
    token: Math.min(picked.token, height - 1),
  };
}

// Which layer, head and row a section shows, in words.
function whereIn(section) {
  const {layer, rows, token} = stageOf(byId(section).querySelector(".stage").id);
  const chinese = picked.language === "zh", head = Number(picked.head) + 1, parts = [];
  if (!/_(in|out)put$/.test(section)) parts.push(chinese ? `第 ${layer + 1} 层` : `layer ${layer + 1}`);
  if (section in data.keys && picked.head === "mean") parts.push(chinese ? "各头平均" : "mean of the heads");
  else if (section in data.keys) parts.push(chinese ? `第 ${head} 头` : `head ${head}`);
  return [...parts, chinese ? `“${rows[token]}”一行` : `row “${rows[token]}”`].join(chinese ? "，" : ", ");
}

// The largest value gets the full colour, or a long sentence's small weights would not show.
function paint(canvas, matrix) {
  const values = matrix.flat(), largest = values.reduce((most, value) => Math.max(most, Math.abs(value)));
  const image = new ImageData(canvas.width = matrix[0].length, canvas.height = matrix.length);
  values.forEach((value, at) => image.data.set([...(value < 0 ? ORANGE : BLUE), 255 * Math.abs(value) / largest], 4 * at));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// `write` fills one cell, given its value, row and column.
function fill(table, {matrix, rows, columns, token, isCut}, write) {
  table.classList.toggle("dense", columns.length > MOST_ROOMY_COLUMNS);
  table.replaceChildren();
  const header = table.insertRow();
  for (const name of ["", ...columns, ...(isCut ? ["…"] : [])]) {
    add(add(header, "th"), "span", name).classList.toggle("latin", !/\p{Script=Han}/u.test(name));
  }
  matrix.forEach((values, index) => {
    const row = table.insertRow();
    add(row, "th", rows[index]);
    values.forEach((value, column) => write(add(row, "td"), value, index, column));
    if (isCut) add(row, "td", "…");
    if (token === undefined) return;
    row.classList.toggle("picked", index === token);
    row.onclick = () => show({token: index});
  });
}

function showMap() {
  const id = `${picked.kind}-softmax`, weights = stageOf(id), mask = stageOf(`${picked.kind}-mask`).matrix;
  for (const button of byId("heads").children) paint(button.firstChild, stageOf(id, button.value).matrix);
  fill(byId("weights"), weights, (cell, weight, row, column) => {
    const masked = mask[row][column] < 0;
    cell.textContent = masked ? "" : Math.round(100 * weight);
    cell.className = masked ? "masked" : weight > 0.65 ? "strong" : weight < 0.05 ? "weak" : "";
    cell.style.setProperty("--weight", weight);
    cell.title = `${weights.rows[row]} | ${weights.columns[column]}: ${weight.toFixed(4)}`;
  });
  byId("heads-and-map").classList.toggle("columns", weights.columns.length <= 7);
  byId("where").textContent = whereIn(picked.kind);
  byId("token").replaceChildren(...weights.rows.map((name, index) => new Option(`${index + 1}. ${name}`, index)));
  byId("token").value = weights.token;
}

function showStage(details) {
  const stage = stageOf(details.id), sample = stage.matrix[stage.token].slice(0, SAMPLED_COLUMNS);
  // Cross-attention's keys and values have the source's rows, and not the row that their heading names.
  const ownRow = /^decoder_cross-(key|value)$/.test(details.id) ? `  ${stage.rows[stage.token]}` : "";
  details.querySelector("samp").textContent = sample.map(value => decimals(value).padStart(8)).join("") + ownRow;
  if (details.open) fill(details.querySelector("table"), stage, (cell, value) => cell.textContent = decimals(value));
}

function show(change) {
  Object.assign(picked, change);
  document.documentElement.lang = picked.language;
  if (change.kind) for (const kind in data.keys) byId(`${kind}-softmax`).open = kind === picked.kind;
  showMap();
  document.querySelectorAll(".stage").forEach(showStage);
  for (const section of document.querySelectorAll(".section")) section.querySelector("h3 small").textContent = whereIn(section.id);
  byId("about-mean").hidden = picked.head !== "mean";
  byId("head").lastElementChild.text = byId("head").lastElementChild.dataset[picked.language];
  for (const name of ["layer", "head"]) byId(name).value = picked[name];
  for (const [name, button] of buttons) button.ariaPressed = button.value === String(picked[name]);
}

const buttons = ["language", "kind", "head"].flatMap(name => [...byId(`${name}s`).children].map(button => [name, button]));
for (const [name, button] of buttons) button.onclick = () => show({[name]: button.value});
for (const name of ["layer", "head", "token"]) byId(name).onchange = event => show({[name]: event.target.value});
for (const details of document.querySelectorAll(".stage")) details.ontoggle = () => showStage(details);
show({kind: picked.kind});
fill(byId("look_ahead"), {...stageOf("decoder_attention-mask"), token: undefined}, (cell, value) => {
  cell.textContent = value < 0 ? "−∞" : 0;
  cell.className = value < 0 ? "masked" : "";
});
paint(byId("positions"), data.positions);
