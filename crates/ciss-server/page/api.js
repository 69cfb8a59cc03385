// Calls to the service.

import { parseAnswer } from "./answer.js";

/** The server said no. */
export class Refusal extends Error {
  constructor({ error, code }) {
    super(error);
    this.code = code;
  }
}

/** The server is away, or wants its token. That is no fault of the one request, so `onOutage` tells of it. */
export class Outage extends Refusal {}

let reportOutage = () => {};

export const onOutage = (listener) => (reportOutage = listener);

function outage(code) {
  const error = new Outage({ error: "The server did not answer.", code });
  reportOutage(error);
  return error;
}

/** Waits for the network, whose failures browsers word in their own ways. */
const received = (promise, signal) =>
  promise.catch(() => {
    signal?.throwIfAborted();
    throw outage("unreachable");
  });

async function call(path, { headers, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const authorization = token && { Authorization: `Bearer ${token}` };
  const response = await received(fetch(path, { ...options, headers: { ...headers, ...authorization } }), options.signal);
  if (response.ok) return response;
  if (response.status === 401) throw outage("unauthorized");
  // These come from a proxy whose server is away.
  if (response.status >= 502) throw outage("unreachable");
  throw new Refusal(await response.json().catch(() => ({ error: `The server answered ${response.status}.` })));
}

const get = async (path) => received((await call(path)).json());

export const listTables = () => get("tables");

export const listVersions = async (table) => (await get(`tables/${encodeURIComponent(table)}/versions?limit=500`)).versions;

const post = (request, accept, signal) =>
  call("query", {
    method: "POST",
    headers: { Accept: accept, "Content-Type": "application/json" },
    body: JSON.stringify({ ...request, explain: true }),
    signal,
  });

/** The last answer alone. */
export async function ask(request, signal) {
  const response = await post(request, "application/json", signal);
  return parseAnswer(await received(response.text(), signal));
}

async function* lines(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  for (let chunk; !(chunk = await received(reader.read(), signal)).done; ) {
    const [rest, ...begun] = chunk.value.split("\n");
    line += rest;
    for (const start of begun) {
      yield line;
      line = start;
    }
  }
}

/** The answer of each round, as it arrives. */
export async function* rounds(request, signal) {
  let isFailure = false;
  let isFinished = false;
  for await (const line of lines(await post(request, "text/event-stream", signal), signal)) {
    signal.throwIfAborted();
    isFailure ||= line === "event: error";
    if (!line.startsWith("data: ")) continue;
    const json = line.slice("data: ".length);
    if (isFailure) throw new Refusal(JSON.parse(json));
    const answer = parseAnswer(json);
    isFinished = answer.stop !== null;
    yield answer;
  }
  if (!isFinished) throw outage("unreachable");
}
