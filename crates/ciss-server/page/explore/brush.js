// Picking a run of a chart's slots, by pointer or by keys. A run is `[first, last]`.

import { clamped } from "../numbers.js";

/** For each chart's element, the drag in progress. */
const drags = new WeakMap();

const between = (a, b) => [Math.min(a, b), Math.max(a, b)];

/**
 * The handlers of a chart with `count` slots, of which the run `picked` is selected and `cursor` is pointed at.
 * They call `point` with a slot, `drag` with a run that may still change, and `pick` with the final run or null.
 */
export function brushing({ count, picked, cursor }, { point, drag, pick }) {
  function slotUnder({ currentTarget, clientX }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    return clamped(Math.floor(((clientX - left) / width) * count), 0, count - 1);
  }

  /** A drag that begins inside the selection slides it. Any other stretches a new one. */
  function runTo(slot, { anchor, held }) {
    if (!held) return between(anchor, slot);
    const shift = clamped(slot - anchor, -held[0], count - 1 - held[1]);
    return held.map((end) => end + shift);
  }

  const toggle = (slot) => pick(picked?.every((end) => end === slot) ? null : [slot, slot]);

  function onpointerdown(event) {
    if (event.button !== 0) return;
    const anchor = slotUnder(event);
    const isInside = picked && picked[0] <= anchor && anchor <= picked[1];
    const canSlide = isInside && picked[1] - picked[0] < count - 1;
    drags.set(event.currentTarget, { anchor, slot: anchor, held: canSlide && picked, run: null });
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  function onpointermove(event) {
    const slot = slotUnder(event);
    const own = drags.get(event.currentTarget);
    if (!own) {
      if (slot !== cursor) point(slot);
      return;
    }
    if (slot === own.slot) return;
    own.slot = slot;
    own.run = runTo(slot, own);
    drag(own.run);
  }

  function onpointerup(event) {
    const own = drags.get(event.currentTarget);
    drags.delete(event.currentTarget);
    if (own?.run) pick(own.run);
    else if (own && event.type === "pointerup") toggle(own.anchor);
  }

  /** A step from one end of the selection stretches it from its other end. */
  function step(from, to, isExtending) {
    const anchor = picked?.includes(from) ? picked[0] + picked[1] - from : from;
    point(to);
    if (isExtending) pick(between(anchor, to));
  }

  function onkeydown(event) {
    const from = cursor ?? picked?.[1] ?? 0;
    const target = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: count - 1 }[event.key];
    if (target !== undefined) step(from, clamped(target, 0, count - 1), event.shiftKey);
    else if (event.key === "Enter" || event.key === " ") toggle(from);
    else if (event.key === "Escape") pick(null);
    else return;
    event.preventDefault();
  }

  const leave = () => point(null);
  return {
    onpointerdown,
    onpointermove,
    // This comes at once, where `pointermove` waits for the next frame.
    onpointerrawupdate: onpointermove,
    onpointerup,
    onpointercancel: onpointerup,
    onpointerleave: leave,
    onblur: leave,
    onkeydown,
  };
}
