// It reads names from the boxes as text, so none is ever part of it.
const byId = id => document.getElementById(id);
const boxes = [...document.querySelectorAll("#graph g")].map(g => ({
  g, rect: g.children[1], text: g.children[2], name: g.dataset.name,
  x: +g.dataset.x, width: +g.dataset.width, depth: +g.dataset.depth}));
function zoom(top) {
  const slack = 1e-8, span = +byId("graph").dataset.width;
  for (const box of boxes) {
    const overlaps = box.x < top.x + top.width - slack && box.x + box.width > top.x + slack;
    box.g.style.display = overlaps ? "" : "none";
    if (!overlaps) continue;
    const above = box.depth < top.depth;
    const x = above ? 0 : (box.x - top.x) / top.width * span;
    const width = above ? span : box.width / top.width * span;
    const room = Math.floor((width - 6) / 7.3);
    box.g.style.opacity = above ? 0.5 : 1;
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", width);
    box.text.setAttribute("x", x + 3);
    box.text.textContent =
        room < 3 ? "" : box.name.length <= room ? box.name : box.name.slice(0, room - 1) + "\u2026";
  }
}
function search(text) {
  let pattern = null, share = 0, end = 0;
  try { pattern = text ? new RegExp(text, "i") : null; } catch (error) { pattern = {test: name => name.includes(text)}; }
  for (const box of boxes) {
    const found = pattern !== null && pattern.test(box.name);
    box.rect.style.fill = found ? "#e066ff" : "";
    if (found && box.x >= end - 1e-8) { share += box.width; end = box.x + box.width; }
  }
  byId("search").textContent = pattern ? `Found: ${(100 * share).toFixed(1)}%` : "Search";
}
const ask = () => search(prompt("Search for a regular expression") || "");
for (const box of boxes) {
  box.g.onclick = () => zoom(box);
  box.g.onmouseover = () => { byId("details").textContent = box.g.children[0].textContent; };
}
byId("reset").onclick = () => zoom(boxes[0]);
byId("search").onclick = ask;
addEventListener("keydown", event => {
  if ((event.ctrlKey || event.metaKey) && event.key === "f") { event.preventDefault(); ask(); }
});
