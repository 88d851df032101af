import { create, type Selection } from "d3-selection";
import { curveBumpY, line } from "d3-shape";

import { fill, h } from "../ui/dom";
import { exact } from "../ui/numbers";
import { excerpt } from "./excerpt";
import { type Box, type Layout, layOut, lineHeight, type Wire } from "./layout";
import { type Frame, legibleScale, panAndZoom, type View } from "./pan_zoom";
import { type Graph, heading, item } from "./value";

export interface Picture extends Graph {
  /** For those who cannot see it. */
  description: string;
  /** A CSS class for each value. */
  tone(index: number): string;
  /** The values that matter most, if not all can be drawn. */
  focus?: readonly number[];
  /** Shared by drawings that follow each other in one place. */
  view?: View;
}

type Scene = Selection<SVGGElement, undefined, null, undefined>;

const firstBudget = 24;
const largestBudget = 384;
const tallestCanvas = 560;
const curve = line().curve(curveBumpY);

function tooltip(graph: Graph, { index, value, isCut }: Box): string {
  const { name, kind, op, attributes, type } = value;
  const what = op == null ? `${kind} ${heading(graph, index)}` : `${name ? `${name} = ` : ""}${op} ${attributes}`;
  return [what.trim(), type, isCut && "Its operands are not drawn."].filter(Boolean).join("\n");
}

function drawWires(scene: Scene, wires: Wire[], picture: Picture): void {
  const groups = scene.selectAll(".wire").data(wires).join("g");
  groups.attr("class", ({ from }) => `wire ${picture.tone(from.index)}`);
  groups.append("path").attr("d", ({ points }) => curve(points));
  groups
    .append("path")
    .attr("class", "arrow")
    .attr("d", ({ points }) => `M${item(points, points.length - 1).join()}m-3.2-1h6.4l-3.2 5.5z`);
}

function drawBoxes(scene: Scene, boxes: Box[], picture: Picture): void {
  const groups = scene.selectAll(".box").data(boxes).join("g");
  groups
    .attr("class", ({ index, value }) => `box ${value.kind} ${picture.tone(index)}`)
    .classed("result", ({ isResult }) => isResult)
    .attr("transform", ({ x, y }) => `translate(${x},${y})`);
  groups.append("title").text((box) => tooltip(picture, box));
  groups
    .filter(({ isCut }) => isCut)
    .append("path")
    .attr("class", "stub")
    .attr("d", ({ height }) => `M0,${-height / 2}v-14`);
  groups
    .append("rect")
    .attr("x", ({ width }) => -width / 2)
    .attr("y", ({ height }) => -height / 2)
    .attr("width", ({ width }) => width)
    .attr("height", ({ height }) => height)
    .attr("rx", ({ value, height }) => (value.kind === "operation" ? 7 : height / 2));
  groups
    .selectAll("text")
    .data(({ lines }) => lines)
    .join("text")
    .attr("class", ({ role }) => role)
    .attr("y", (_, i, lines) => (i - (lines.length - 1) / 2) * lineHeight)
    .text(({ text }) => text);
}

/** Around the last values of the focus, which are those nearest the results. */
function frameOf({ focus, results }: Picture, { boxes, width, height }: Layout): Frame {
  const wanted = new Set(focus?.length ? focus : results);
  const inFocus = boxes.filter(({ index }) => wanted.has(index));
  const y = (inFocus[0]?.y ?? height) - tallestCanvas / 2.5;
  const near = inFocus.filter((box) => Math.abs(box.y - y) < tallestCanvas / 2);
  const x = near.length > 0 ? near.reduce((sum, box) => sum + box.x, 0) / near.length : width / 2;
  return { width, height, centre: [x, y] };
}

function canvasOf(picture: Picture, layout: Layout): HTMLElement {
  const svg = create("svg")
    .attr("viewBox", `0 0 ${layout.width} ${layout.height}`)
    .attr("role", "img")
    .attr("aria-label", picture.description)
    .attr("tabindex", 0);
  svg.append("path").attr("class", "backdrop").attr("d", "M-1e6-1e6H1e6V1e6H-1e6z");
  const scene = svg.append("g");
  drawWires(scene, layout.wires, picture);
  drawBoxes(scene, layout.boxes, picture);
  const [svgNode, sceneNode] = [item(svg.nodes(), 0), item(scene.nodes(), 0)];
  const canvas = h(
    "div",
    "canvas",
    svgNode,
    panAndZoom(svgNode, sceneNode, frameOf(picture, layout), picture.view ?? {}),
  );
  // graph.css shrinks a drawing to fit its canvas, and never enlarges it.
  const shrinkage = Math.min(1, tallestCanvas / layout.height);
  canvas.style.setProperty("--width", `${layout.width * shrinkage}px`);
  canvas.style.setProperty("--height", `${Math.min(tallestCanvas, layout.height * legibleScale)}px`);
  return canvas;
}

/** A graph that can be panned and zoomed. Of a large one, it draws the part around the focus and offers more. */
export function drawing(picture: Picture): HTMLElement {
  const element = h("div", "drawing");
  const draw = (budget: number) => {
    const part = excerpt(picture, picture.focus ?? [], budget);
    const more = h("button", { class: "quiet", "data-key": "more", click: () => draw(2 * budget) }, "Draw more");
    const count = `${exact(part.shown.size)} of ${exact(part.total)} values drawn`;
    const note = part.shown.size < part.total && h("p", "excerpt-note", count, budget < largestBudget && more);
    fill(element, part.total > 0 && canvasOf(picture, layOut(picture, part)), note);
  };
  draw(firstBudget);
  return element;
}
