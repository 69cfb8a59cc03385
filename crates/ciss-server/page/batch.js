// Gathers the queries of one moment into one request. A request costs a browser more than a query costs the server.

import { askAll } from "./api.js";

let gathering = null;

function gather() {
  const batch = { requests: [], signals: [], controller: new AbortController() };
  batch.outcomes = Promise.resolve().then(() => {
    gathering = null;
    return askAll(batch.requests, batch.controller.signal);
  });
  return batch;
}

/** As `ask`. The request is cancelled once none of its queries is wanted. */
export async function askSoon(request, signal) {
  gathering ??= gather();
  const { requests, signals, controller, outcomes } = gathering;
  const place = requests.length;
  requests.push(request);
  signals.push(signal);
  signal.addEventListener("abort", () => {
    if (signals.every(({ aborted }) => aborted)) controller.abort();
  });
  const outcome = (await outcomes)[place];
  return outcome();
}
