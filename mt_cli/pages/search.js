// Lets #search filter the rows of #sentences by their .text parts, so that labels and scores never match.
// `isWanted` filters them further. Returns the function that filters again.
function searchSentences(isWanted = () => true) {
  const search = document.getElementById("search"), count = document.getElementById("count");
  const rows = [...document.getElementById("sentences").children];
  const parts = rows.map((row) => [...row.querySelectorAll(".text")].map((part) => [part, part.textContent]));

  // A match may run across marks, so each end is looked up among the text nodes.
  function position(part, offset) {
    const nodes = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode() && offset > nodes.currentNode.length) offset -= nodes.currentNode.length;
    return [nodes.currentNode, offset];
  }

  function rangeOf(part, match) {
    const [startContainer, startOffset] = position(part, match.index);
    const [endContainer, endOffset] = position(part, match.index + match[0].length);
    return new StaticRange({ startContainer, startOffset, endContainer, endOffset });
  }

  function filter() {
    const pattern = search.value && new RegExp(search.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    const matches = ([part, text]) => [...text.matchAll(pattern)].map((match) => rangeOf(part, match));
    const highlight = CSS.highlights && new Highlight(); // older browsers filter, but do not highlight
    rows.forEach((row, index) => {
      const found = pattern ? parts[index].flatMap(matches) : [];
      row.hidden = !isWanted(row) || Boolean(pattern && !found.length);
      for (const range of found) highlight?.add(range);
    });
    CSS.highlights?.set("found", highlight);
    count.textContent = [rows.filter((row) => !row.hidden), rows].map(({ length }) => length.toLocaleString("en")).join(" of ");
  }

  search.addEventListener("input", filter);
  return filter;
}
