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

export function onOutage(listener) {
  reportOutage = listener;
}

/** Tells the listener of an outage, and gives the error to throw. */
function reportedOutage(code) {
  const error = new Outage({ error: "The server did not answer.", code });
  reportOutage(error);
  return error;
}

/** Waits for the network, whose failures browsers word in their own ways. */
const received = (promise, signal) =>
  promise.catch(() => {
    signal?.throwIfAborted();
    throw reportedOutage("unreachable");
  });

async function call(path, { headers, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const authorization = token && { Authorization: `Bearer ${token}` };
  const sent = fetch(path, { ...options, headers: { ...headers, ...authorization } });
  const response = await received(sent, options.signal);
  if (response.ok) return response;
  if (response.status === 401) throw reportedOutage("unauthorized");
  // These come from a proxy whose server is away.
  if (response.status >= 502) throw reportedOutage("unreachable");
  const reason = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Refusal(reason);
}

async function get(path) {
  const response = await call(path);
  return received(response.json());
}

export const listTables = () => get("tables");

export async function listVersions(table) {
  const history = await get(`tables/${encodeURIComponent(table)}/versions?limit=500`);
  return history.versions;
}

const post = (path, body, signal, headers) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
    signal,
  });

const explained = (request) => ({ ...request, explain: true });

const ERROR_START = /^\{"(code|error)":/;

/** An answer, or a refusal that came after the status. */
function outcome(json) {
  if (ERROR_START.test(json)) throw new Refusal(JSON.parse(json));
  return parseAnswer(json);
}

/** Sends queries in one request. Gives a function for each, which returns its last answer or throws its refusal. */
export async function askAll(requests, signal) {
  const response = await post("queries", requests.map(explained), signal);
  const texts = (await received(response.text(), signal)).split("\n");
  return requests.map((_, place) => () => outcome(texts[place]));
}

export async function ask(request, signal) {
  const [answer] = await askAll([request], signal);
  return answer();
}

async function* lines(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  while (true) {
    const chunk = await received(reader.read(), signal);
    if (chunk.done) return;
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
  const response = await post("query", explained(request), signal, { Accept: "text/event-stream" });
  let isFinished = false;
  for await (const line of lines(response, signal)) {
    signal.throwIfAborted();
    if (!line.startsWith("data: ")) continue;
    const answer = outcome(line.slice("data: ".length));
    isFinished = answer.stop !== null;
    yield answer;
  }
  if (!isFinished) throw reportedOutage("unreachable");
}
