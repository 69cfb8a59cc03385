// Runs in the page. For each move of the pointer that changes the filter, it times the first frame in which every
// linked view shows that filter or a later one. Each of `stops` has an `x` and a part of the `filter` that it sets.
(stops) => {
  const linked = [...document.querySelectorAll(".view:not(.largest, .timeline)")];
  const clock = (window.clock = { views: linked.length, waiting: [], latencies: [], margins: [] });
  let filter;

  addEventListener("pointermove", ({ timeStamp, clientX }) => {
    const now = stops.find(({ x }) => Math.abs(x - clientX) < 2)?.filter;
    if (now && now !== filter) clock.waiting.push({ filter: now, timeStamp });
    filter = now;
  });

  function noteMargin() {
    const [total, margin] = [...document.querySelectorAll(".headline :is(b, small)")].map((part) =>
      part.textContent.replace(/[^\d.]/g, ""),
    );
    clock.margins.push(margin / total || (margin ? 0 : 1));
  }

  function afterFrame() {
    const reached = linked.map(({ dataset }) =>
      clock.waiting.findLastIndex((move) => dataset.sql.includes(move.filter)),
    );
    const drawn = clock.waiting.splice(0, Math.min(...reached) + 1);
    if (drawn.length) noteMargin();
    clock.latencies.push(...drawn.map(({ timeStamp }) => performance.now() - timeStamp));
  }

  // A message sent during a frame is handled once that has been laid out and painted.
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = afterFrame;
  function onFrame() {
    port2.postMessage(null);
    requestAnimationFrame(onFrame);
  }
  onFrame();
};
