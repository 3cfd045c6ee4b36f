// Tokens are the user's text, so they only ever go into textContent and title.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const shown = {kind: "cross", layer: data.focus.layer ?? Infinity, head: String(data.focus.head ?? "mean")};
const BLUE = [47, 115, 230], ORANGE = [230, 120, 20], MOST_ROOMY_COLUMNS = innerWidth < 600 ? 6 : 14;

// One layer's weights, [head][query][key], with their mean as the head "mean".
function unpack({axes: [queries, keys], layers}, layer) {
  const bytes = new DataView(Uint8Array.from(atob(layers[layer]), character => character.charCodeAt(0)).buffer);
  const at = (head, q, k) => bytes.getUint16(2 * ((head * queries.length + q) * keys.length + k), true) / 65535;
  const matrix = cell => queries.map((_, q) => keys.map((_, k) => cell(q, k)));
  const heads = Array.from({length: data.heads}, (_, head) => matrix((q, k) => at(head, q, k)));
  return {...heads, mean: matrix((q, k) => heads.reduce((sum, head) => sum + head[q][k], 0) / data.heads)};
}

function paint(canvas, matrix) {
  const image = new ImageData(canvas.width = matrix[0].length, canvas.height = matrix.length);
  matrix.flat().forEach((value, at) => image.data.set([...(value < 0 ? ORANGE : BLUE), 255 * Math.abs(value)], 4 * at));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Without weights, the table shows the mask itself.
function fill(table, {axes: [queries, keys], hidden}, weights) {
  const dense = keys.length > MOST_ROOMY_COLUMNS;
  const add = (row, tag, textContent) => row.appendChild(Object.assign(document.createElement(tag), {textContent}));
  table.classList.toggle("dense", dense);
  table.replaceChildren();
  const header = table.insertRow();
  for (const key of ["", ...keys]) add(header, "th", key);
  queries.forEach((query, q) => {
    const row = table.insertRow();
    add(row, "th", query);
    keys.forEach((key, k) => {
      const weight = weights?.[q][k] ?? 0, masked = hidden[q][k];
      const label = weights ? (masked ? "" : Math.round(100 * weight)) : (masked ? "−∞" : 0);
      const cell = add(row, "td", dense && weight < 0.095 ? "" : label);
      cell.className = masked ? "masked" : weight > 0.65 ? "strong" : "";
      cell.style.setProperty("--weight", weight);
      if (weights) cell.title = `${query} → ${key}: ${weight.toFixed(4)}`;
    });
  });
}

function press(group, value) {
  for (const button of byId(group).querySelectorAll("button")) button.ariaPressed = button.value === value;
}

function onPress(group, action) {
  for (const button of byId(group).querySelectorAll("button")) button.onclick = () => action(button.value);
}

function show(change) {
  const {kind, head} = Object.assign(shown, change);
  const attention = data.attentions[kind];
  const layer = Math.min(shown.layer, attention.layers.length - 1);
  const weights = unpack(attention, layer);
  byId("layer").replaceChildren(...attention.layers.map((_, index) => new Option(index + 1, index)));
  byId("layer").value = layer;
  for (const button of byId("heads").children) paint(button.firstChild, weights[button.value]);
  fill(byId("weights"), attention, weights[head]);
  byId("heads-and-map").classList.toggle("columns", attention.axes[1].length <= 7);
  byId("about-cross").hidden = kind !== "cross";
  press("kinds", kind);
  press("heads", head);
}

function speak(language) {
  document.documentElement.lang = language;
  press("languages", language);
}

onPress("languages", speak);
onPress("kinds", kind => show({kind}));
onPress("heads", head => show({head}));
byId("layer").onchange = event => show({layer: Number(event.target.value)});
speak(navigator.language.startsWith("zh") ? "zh" : "en");
show({});
fill(byId("look_ahead"), data.attentions.decoder);
fill(byId("padding"), data.padding);
paint(byId("positions"), data.positions);
