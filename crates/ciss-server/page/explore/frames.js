// When things are redrawn. A frame costs a browser much the same whatever is in it, so drawings share frames.

/** How long a drawing may wait for company. */
const PATIENCE_MS = 60;

const due = new Set();
let frame = null;
let timer = null;

function flush() {
  clearTimeout(timer);
  timer = null;
  frame = null;
  for (const drawing of due) drawNow(drawing);
}

function requestFrame() {
  frame ??= requestAnimationFrame(flush);
}

export const isDue = (drawing) => due.has(drawing);

export function drawNow(drawing) {
  due.delete(drawing);
  drawing();
}

export function drawNextFrame(drawing) {
  due.add(drawing);
  requestFrame();
}

/** Draws in the frame that shows the next answers, if those come soon. */
export function drawWithAnswers(drawing) {
  due.add(drawing);
  timer ??= setTimeout(requestFrame, PATIENCE_MS);
}
