import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";

import { h, iconButton } from "../ui/dom";

const zoomStep = 1.35;
const panStep = 48;

/** The page keeps plain scrolling: the wheel zooms with Ctrl, as a pinch does, and touch needs two fingers. */
function isForTheGraph(event: MouseEvent | TouchEvent): boolean {
  if ("touches" in event) return event.touches.length > 1;
  return event.type === "wheel" ? event.ctrlKey || event.metaKey : event.button === 0;
}

/** Lets the mouse, touch and keys move `scene` within `svg`, and returns buttons that do the same. */
export function panAndZoom(svg: SVGSVGElement, scene: SVGGElement): HTMLElement {
  const selection = select(svg);
  const behaviour = zoom<SVGSVGElement, unknown>()
    .scaleExtent([0.25, 64])
    .filter(isForTheGraph)
    .wheelDelta((event: WheelEvent) => -Math.max(-25, Math.min(25, event.deltaY * (event.deltaMode ? 16 : 1))) / 100)
    .on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
      scene.setAttribute("transform", transform.toString());
    });
  selection.call(behaviour);

  const scale = (factor: number) => () => behaviour.scaleBy(selection, factor);
  const fit = () => behaviour.transform(selection, zoomIdentity);
  const pan = (x: number, y: number) => () => {
    const step = panStep / (scene.getScreenCTM()?.a ?? 1);
    behaviour.translateBy(selection, x * step, y * step);
  };
  const keys = new Map([
    ["+", scale(zoomStep)],
    ["=", scale(zoomStep)],
    ["-", scale(1 / zoomStep)],
    ["0", fit],
    ["ArrowLeft", pan(1, 0)],
    ["ArrowRight", pan(-1, 0)],
    ["ArrowUp", pan(0, 1)],
    ["ArrowDown", pan(0, -1)],
  ]);
  svg.addEventListener("keydown", (event) => {
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys.get(event.key);
    if (action) event.preventDefault();
    action?.();
  });

  const buttons = [
    iconButton("plus", "Zoom in (+)", scale(zoomStep)),
    iconButton("minus", "Zoom out (-)", scale(1 / zoomStep)),
    iconButton("fit", "Fit (0)", fit),
  ];
  // The graph itself takes these keys, so the buttons would only lengthen the way through the page.
  for (const button of buttons) button.tabIndex = -1;
  return h("div", "zoom-buttons", ...buttons);
}
