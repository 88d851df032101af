import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, type ZoomBehavior, zoomIdentity, type ZoomTransform } from "d3-zoom";

import { h, iconButton } from "../ui/dom";

const zoomStep = 1.35;
const panStep = 48;
/** In pixels for each unit of the layout. Text is easily read at it. */
export const legibleScale = 0.85;
/** Seeing all of a drawing is worth this much smaller text. */
const leastWholeScale = 0.68;

/** What a drawing keeps of the one before it. */
export interface View {
  /** In pixels for each unit of the layout. Unset until the user zooms. */
  scale?: number;
}

/** A drawing's extent and its most important point, in the units of its layout. */
export interface Frame {
  width: number;
  height: number;
  centre: [x: number, y: number];
}

/** The centre nearest to `wanted` of a window of length `seen` that leaves no more of `whole` unseen than it must. */
function clamped(wanted: number, seen: number, whole: number): number {
  return seen >= whole ? whole / 2 : Math.max(seen / 2, Math.min(whole - seen / 2, wanted));
}

/** The page keeps plain scrolling: the wheel zooms with Ctrl, as a pinch does, and touch needs two fingers. */
function isForTheGraph(event: MouseEvent | TouchEvent): boolean {
  if ("touches" in event) return event.touches.length > 1;
  return event.type === "wheel" ? event.ctrlKey || event.metaKey : event.button === 0;
}

/** Shows the centre of `frame` at the scale `wanted`, where all of it is seen at `fitting`. */
function openingTransform(
  canvas: HTMLElement,
  { width, height, centre }: Frame,
  fitting: number,
  wanted: number,
): ZoomTransform {
  const [seenWidth, seenHeight] = [canvas.clientWidth / wanted, canvas.clientHeight / wanted];
  canvas.classList.toggle("clipped", seenWidth < width || seenHeight < height);
  return zoomIdentity
    .translate(width / 2, height / 2)
    .scale(wanted / fitting)
    .translate(-clamped(centre[0], seenWidth, width), -clamped(centre[1], seenHeight, height));
}

/** Binds the keys, and returns buttons that do the same. */
function controls(
  svg: SVGSVGElement,
  scene: SVGGElement,
  behaviour: ZoomBehavior<SVGSVGElement, unknown>,
): HTMLElement {
  const selection = select(svg);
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

/**
 * Lets the mouse, touch and keys move `scene` within `svg`, and returns buttons that do the same. A drawing that would be
 * illegible as a whole opens around its centre.
 */
export function panAndZoom(svg: SVGSVGElement, scene: SVGGElement, frame: Frame, view: View): HTMLElement {
  const fitScale = () => svg.getBoundingClientRect().width / frame.width;
  let isOpen = false;
  const selection = select(svg);
  const behaviour = zoom<SVGSVGElement, unknown>()
    .scaleExtent([0.25, 64])
    .filter(isForTheGraph)
    .wheelDelta((event: WheelEvent) => -Math.max(-25, Math.min(25, event.deltaY * (event.deltaMode ? 16 : 1))) / 100)
    .on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
      scene.setAttribute("transform", transform.toString());
      if (isOpen) view.scale = transform.k * fitScale();
    });
  selection.call(behaviour);

  const opening = new ResizeObserver(() => {
    const canvas = svg.parentElement;
    if (!canvas || fitScale() === 0) return;
    opening.disconnect();
    behaviour.transform(
      selection,
      openingTransform(
        canvas,
        frame,
        fitScale(),
        view.scale ?? (fitScale() >= leastWholeScale ? fitScale() : legibleScale),
      ),
    );
    isOpen = true;
  });
  opening.observe(svg);

  return controls(svg, scene, behaviour);
}
