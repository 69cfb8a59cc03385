// Calls to the service.

import { Digits } from "./numbers.js";

export class Refusal extends Error {
  constructor({ error, code }) {
    super(error);
    this.code = code;
  }
}

export const useToken = (token) => sessionStorage.setItem("token", token);

async function call(path, { headers, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { ...options, headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) } });
  if (response.ok) return response;
  throw new Refusal(await response.json().catch(() => ({ error: `the server answered ${response.status}` })));
}

export const listTables = async () => (await call("tables")).json();

/** Keeps the text of each number in a cell, since a sum can have more digits than a JavaScript number. */
function keepDigits(key, value, context) {
  const inCell = Array.isArray(this) || key === "estimate" || key === "low" || key === "high";
  return inCell && typeof value === "number" ? new Digits(context.source) : value;
}

/** The answer of each round, as it arrives. */
export async function* rounds(request, signal) {
  const headers = { Accept: "text/event-stream", "Content-Type": "application/json" };
  const response = await call("query", { method: "POST", headers, body: JSON.stringify(request), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    for (const [index, piece] of chunk.value.split("\n").entries()) {
      if (index > 0 && line.startsWith("data: ")) {
        const event = JSON.parse(line.slice("data: ".length), keepDigits);
        if (event.error) throw new Refusal(event);
        yield event;
        if (event.stop) return;
      }
      line = index > 0 ? piece : line + piece;
    }
  }
  throw new Error("the connection ended before the answer did");
}
