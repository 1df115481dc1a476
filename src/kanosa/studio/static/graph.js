// The story as cards and arrows. Dragging a card redraws only its own arrows.

import { fill, h, iconButton, mediumAddress, svg } from "./page.js";

const [WIDTH, HEIGHT, MARGIN] = [168, 92, 24];
const [LEAST_ZOOM, MOST_ZOOM] = [0.1, 2];
const NUDGES = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };

export class Graph {
  #view = { x: 0, y: 0, zoom: 1 };
  #cards = new Map();
  #arrows = [];
  #problems = [];
  selected = null;
  onselect() {}
  onopen() {}

  constructor(draft) {
    this.draft = draft;
    this.lines = svg("g");
    this.layer = h("div");
    const head = svg("marker", { id: "head", viewBox: "0 0 10 10", refX: 8, refY: 5, markerWidth: 5, markerHeight: 5, orient: "auto" },
      svg("path", { d: "M0 0L10 5L0 10z" }));
    this.world = h(".world", {}, svg("svg", { class: "arrows" }, head, this.lines), this.layer);
    this.element = h(".canvas", { tabIndex: 0, role: "group", "aria-label": "The story's map" }, this.world,
      h(".zoom", { onpointerdown: (event) => event.stopPropagation(), ondblclick: (event) => event.stopPropagation() },
        iconButton("plus", "Zoom in", () => this.#zoomBy(1.25)),
        iconButton("minus", "Zoom out", () => this.#zoomBy(0.8)),
        iconButton("fit", "Show everything", () => this.fit())));
    this.element.onpointerdown = (event) => event.button === 0 && this.#pressed(event);
    this.element.onkeydown = (event) => this.#keyed(event);
    this.element.ondblclick = (event) => event.target.closest(".scene") ? this.onopen() : this.addAt(this.#inWorld(event));
    this.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY / 600), event);
    }, { passive: false });
  }

  draw() {
    const { story } = this.draft;
    const hadFocus = this.layer.contains(document.activeElement);
    const nodes = new Map(story.nodes.map((node) => [node.name, node]));
    for (const [name, card] of this.#cards) if (!nodes.has(name)) this.#cards.delete(name) && card.remove();
    for (const node of story.nodes) this.#drawCard(node, node.name === story.start);
    this.#arrows = story.nodes.flatMap((from) => from.branches.filter((branch) => nodes.has(branch.target)).map((branch) => ({
      from,
      to: nodes.get(branch.target),
      line: svg("path", { "marker-end": "url(#head)" }),
      label: svg("text", {}, (branch.keywords[0]?.text ?? (branch.name === branch.target ? "" : branch.name)).slice(0, 24)),
    })));
    this.#arrows.forEach(route);
    fill(this.lines, this.#arrows.map((arrow) => arrow.line), this.#arrows.map((arrow) => arrow.label));
    this.mark(this.#problems);
    if (hadFocus) this.focus();
  }

  focus() {
    (this.#cards.get(this.selected) ?? this.element).focus({ preventScroll: true });
  }

  #drawCard(node, isStart) {
    if (!this.#cards.has(node.name)) {
      const onfocus = ({ target }) => this.select(node.name, target.matches(":focus-visible"));
      this.#cards.set(node.name, this.layer.appendChild(h(".scene", { tabIndex: 0, role: "button", "aria-label": node.name, onfocus })));
    }
    const card = this.#cards.get(node.name);
    const role = isStart ? "start" : node.branches.length ? "" : "ending";
    const looks = JSON.stringify([node.text, node.image, role]);
    Object.assign(card, { node }).classList.toggle("selected", node.name === this.selected);
    place(card);
    if (card.looks === looks) return;
    card.looks = looks;
    fill(card, node.image && h("img", { src: mediumAddress(this.draft.name, node.image), alt: "", loading: "lazy", draggable: false }),
      h("div", {}, h("b", { dir: "auto" }, node.name), h("p", { dir: "auto" }, node.text.slice(0, 90))),
      role && h(`span.role.${role}`, {}, role), h("span.handle", { title: "Drag to another scene, or to an empty place" }));
  }

  mark(problems) {
    this.#problems = problems;
    const byNode = Map.groupBy(problems, (problem) => problem.node);
    for (const [name, card] of this.#cards) {
      const own = byNode.get(name) ?? [];
      card.dataset.problem = own.some((problem) => problem.is_error) ? "error" : own.length ? "warning" : "";
      card.title = own.map((problem) => problem.message).join("\n");
    }
  }

  select(name, reveal = false) {
    if (reveal) this.#reveal(name);
    if (name === this.selected) return;
    this.#cards.get(this.selected)?.classList.remove("selected");
    this.#cards.get((this.selected = name))?.classList.add("selected");
    this.onselect();
  }

  // Moves no further than it must, so that the writer keeps her place.
  #reveal(name) {
    const [card, frame] = [this.#cards.get(name)?.getBoundingClientRect(), this.element.getBoundingClientRect()];
    if (!card) return;
    const shift = (near, far) => Math.max(frame[near] + MARGIN - card[near], 0) + Math.min(frame[far] - MARGIN - card[far], 0);
    this.#look({ x: this.#view.x + shift("left", "right"), y: this.#view.y + shift("top", "bottom") });
  }

  addAt([x, y] = this.#freePlace(), from = null) {
    this.select(this.draft.addNode([Math.round(x - WIDTH / 2), Math.round(y - HEIGHT / 2)], from), true);
    this.onopen();
  }

  #freePlace() {
    const { nodes } = this.draft.story;
    let [x, y] = (this.draft.node(this.selected) ?? nodes.at(-1)).position;
    y += HEIGHT + 78;
    const isTaken = ({ position }) => Math.abs(position[0] - x) < WIDTH + 20 && Math.abs(position[1] - y) < HEIGHT + 20;
    while (nodes.some(isTaken)) x += WIDTH + 42;
    return [x + WIDTH / 2, y + HEIGHT / 2];
  }

  fit() {
    const [xs, ys] = [0, 1].map((axis) => this.draft.story.nodes.map((node) => node.position[axis]));
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs) + WIDTH, Math.min(...ys), Math.max(...ys) + HEIGHT];
    const { clientWidth: width, clientHeight: height } = this.element;
    const zoom = Math.max(Math.min(width / (right - left + 120), height / (bottom - top + 120), 1.15), LEAST_ZOOM);
    this.#look({ zoom, x: (width - zoom * (left + right)) / 2, y: Math.min((height - zoom * (top + bottom)) / 2, 90 - zoom * top) });
  }

  #look(change) {
    const { x, y, zoom } = Object.assign(this.#view, change);
    this.world.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
    this.element.classList.toggle("far", zoom < 0.4);
  }

  #inWorld({ clientX, clientY }) {
    const [{ left, top }, { x, y, zoom }] = [this.element.getBoundingClientRect(), this.#view];
    return [(clientX - left - x) / zoom, (clientY - top - y) / zoom];
  }

  #zoomBy(factor, at = null) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const [x, y] = this.#inWorld(at ?? { clientX: left + width / 2, clientY: top + height / 2 });
    const old = this.#view;
    const zoom = Math.min(Math.max(old.zoom * factor, LEAST_ZOOM), MOST_ZOOM);
    this.#look({ zoom, x: old.x + x * (old.zoom - zoom), y: old.y + y * (old.zoom - zoom) });
  }

  #pressed(first) {
    const card = first.target.closest(".scene");
    const gesture = !card ? this.#pan() : first.target.matches(".handle") ? this.#connect(card.node) : this.#drag(card);
    const over = new AbortController();
    const follow = (type, listener) => addEventListener(type, listener, { signal: over.signal });
    let hasMoved = false;
    follow("pointermove", (event) => {
      const [dx, dy] = [event.clientX - first.clientX, event.clientY - first.clientY];
      if ((hasMoved ||= Math.hypot(dx, dy) > 3)) gesture.move(dx, dy, event);
    });
    for (const type of ["pointerup", "pointercancel"]) follow(type, (event) => gesture.end(hasMoved, event, over.abort()));
  }

  #pan() {
    const { x, y } = this.#view;
    return { move: (dx, dy) => this.#look({ x: x + dx, y: y + dy }), end: (hasMoved) => hasMoved || this.select(null) };
  }

  #drag(card) {
    const { node } = card;
    const [origin, own] = [node.position, this.#arrows.filter((arrow) => arrow.from === node || arrow.to === node)];
    return {
      move: (...moves) => {
        node.position = origin.map((value, axis) => Math.round(value + moves[axis] / this.#view.zoom));
        place(card);
        own.forEach(route);
      },
      end: (hasMoved) => {
        const { position } = node;
        node.position = origin;
        if (hasMoved) this.draft.change(() => (node.position = position));
      },
    };
  }

  #connect(node) {
    const line = this.lines.appendChild(svg("path", { class: "pending", "marker-end": "url(#head)" }));
    const [x, y] = node.position;
    return {
      move: (_dx, _dy, event) => line.setAttribute("d", `M${x + WIDTH / 2} ${y + HEIGHT}L${this.#inWorld(event)}`),
      end: (hasMoved, event) => {
        const under = document.elementFromPoint(event.clientX, event.clientY);
        const target = under?.closest(".scene")?.node;
        line.remove();
        if (hasMoved && target) this.draft.connect(node.name, target.name);
        else if (this.element.contains(under)) this.addAt(hasMoved ? this.#inWorld(event) : undefined, node.name);
      },
    };
  }

  #keyed(event) {
    const [node, nudge, { x, y }] = [event.target.node, NUDGES[event.key], this.#view];
    if (event.ctrlKey || event.metaKey || event.target.matches("button")) return;
    if (nudge && node) this.draft.change(() => (node.position = node.position.map((value, axis) => value + nudge[axis])), `move ${node.name}`);
    else if (nudge) this.#look({ x: x - 3 * nudge[0], y: y - 3 * nudge[1] });
    else if (node && ["Delete", "Backspace"].includes(event.key)) this.draft.removeNode(node.name);
    else if (node && event.key === "Enter") this.onopen();
    else if (event.key === "n") this.addAt(undefined, node?.name);
    else if (["+", "=", "-"].includes(event.key)) this.#zoomBy(event.key === "-" ? 0.8 : 1.25);
    else return;
    event.preventDefault();
  }
}

function place(card) {
  card.style.transform = `translate(${card.node.position[0]}px, ${card.node.position[1]}px)`;
}

// Down from the foot of one card to the head of the next; otherwise from side to side.
function route({ from, to, line, label }) {
  const [[x, y], [toX, toY]] = [from.position, to.position];
  const [isBelow, side] = [toY > y + HEIGHT + 20, toX >= x ? 1 : -1];
  const isBeside = Math.abs(toX - x) > WIDTH + 20;
  const [edge, entry] = isBeside ? [side, -side] : [1, 1];
  const start = isBelow ? [x + WIDTH / 2, y + HEIGHT] : [x + (WIDTH * (1 + edge)) / 2, y + HEIGHT / 2 - 14 * edge];
  const end = isBelow ? [toX + WIDTH / 2 + Math.max(-40, Math.min((x - toX) / 6, 40)), toY - 3]
    : [toX + (WIDTH * (1 + entry)) / 2 + 3 * entry, toY + HEIGHT / 2 + 14 * entry];
  const reach = isBelow ? Math.min((end[1] - start[1]) * 0.6, 120) : isBeside ? 30 : 70;
  const [a, b] = isBelow ? [[start[0], start[1] + reach], [end[0], end[1] - reach]]
    : [[start[0] + reach * edge, start[1]], [end[0] + reach * entry, end[1]]];
  line.setAttribute("d", `M${start}C${a} ${b} ${end}`);
  ["x", "y"].forEach((name, axis) => label.setAttribute(name, (start[axis] + 3 * a[axis] + 3 * b[axis] + end[axis]) / 8));
}
