// Moving, zooming, searching and selecting in the graph.
const byId = (id) => document.getElementById(id);
const graph = byId("graph");
const boxes = [...graph.querySelectorAll(".box")];
const edges = [...graph.querySelectorAll(".edge")];
const texts = boxes.map((box) => box.textContent.toLowerCase());
const view = { x: 0, y: 0, scale: 1 };
let found = [];
let current = 0;

function move(dx, dy) {
  view.x += dx;
  view.y += dy;
  byId("view").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

function zoom(factor, x = graph.clientWidth / 2, y = graph.clientHeight / 2) {
  const ratio = Math.min(Math.max(view.scale * factor, 0.005), 4) / view.scale;
  view.scale *= ratio;
  move((x - view.x) * (1 - ratio), (y - view.y) * (1 - ratio));
}

function centre(box, share = 0.5) {
  const { e: x, f: y } = box.transform.baseVal[0].matrix;
  view.scale = Math.max(view.scale, 0.6);
  view.x = graph.clientWidth / 2 - x * view.scale;
  view.y = graph.clientHeight * share - y * view.scale;
  move(0, 0);
}

function select(box) {
  const position = String(boxes.indexOf(box));
  for (const other of boxes) other.classList.toggle("selected", other === box);
  for (const edge of edges) {
    edge.classList.toggle("selected", edge.dataset.ends.split(" ").includes(position));
  }
  byId("selected").textContent = box.querySelector("text").textContent;
  byId("details").textContent = box.querySelector("desc").textContent;
}

function showMatch(step) {
  current = (current + step + found.length) % (found.length || 1);
  byId("count").textContent = found.length
    ? `${current + 1} of ${found.length}. Enter goes to the next.`
    : "No match.";
  if (found.length) {
    select(found[current]);
    centre(found[current]);
  }
}

byId("search").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (position) => words.length > 0 && words.every((w) => texts[position].includes(w));
  found = boxes.filter((box, position) => box.classList.toggle("found", matches(position)));
  current = 0;
  showMatch(0);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter") showMatch(event.shiftKey ? -1 : 1);
  else if (event.target === byId("search")) return;
  else if (event.key === "+" || event.key === "=") zoom(1.25);
  else if (event.key === "-") zoom(0.8);
});
graph.addEventListener("wheel", (event) => {
  event.preventDefault();
  const zooms = event.ctrlKey || event.metaKey;
  if (zooms) zoom(Math.exp(-event.deltaY / 300), event.clientX, event.clientY);
  else move(-event.deltaX, -event.deltaY);
}, { passive: false });
graph.addEventListener("pointermove", (event) => {
  if (event.buttons) move(event.movementX, event.movementY);
});
for (const box of boxes) box.addEventListener("click", () => select(box));

const failed = graph.querySelector(".wrong, .error, .crashed, .timeout");
const heightOf = (box) => box.transform.baseVal[0].matrix.f;
if (failed) {
  select(failed);
  centre(failed);
} else if (boxes.length) {
  centre(boxes.reduce((a, b) => (heightOf(b) < heightOf(a) ? b : a)), 0.06);
}
