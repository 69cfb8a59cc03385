// Keeps the list of tables fresh, and says when the server is away or wants its token.

import { Outage, listTables, onOutage } from "./api.js";
import { byId } from "./dom.js";

const POLL_MS = 3000;
const AWAY = "The server is not answering. What is on screen is from before; the page will carry on when it is back.";

function announce(id, text) {
  byId(id).hidden = !text;
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** Calls `show` with the listing of tables whenever that changes, and after an outage. */
export function connect(show) {
  let shown = "";

  onOutage(({ code }) => {
    shown = "";
    const isLocked = code === "unauthorized";
    announce("away", isLocked ? "" : AWAY);
    if (!isLocked) return;
    if (sessionStorage.getItem("token")) announce("refused", "The server refused that token.");
    sessionStorage.removeItem("token");
    byId("unlock").hidden = false;
  });

  async function poll() {
    const listing = await listTables().catch((error) => {
      if (!(error instanceof Outage)) announce("away", error.message);
    });
    if (!listing) return;
    announce("away", "");
    announce("refused", "");
    byId("unlock").hidden = true;
    const text = JSON.stringify(listing);
    if (text === shown) return;
    shown = text;
    show(listing);
  }

  byId("unlock").onsubmit = (event) => {
    event.preventDefault();
    const token = byId("token").value.trim();
    // A header cannot carry these, and `fetch` would throw at every call.
    const [stray] = token.match(/[^ -~]/u) ?? [];
    announce("refused", stray ? `A token cannot have the character ${stray} in it. Check what was pasted.` : "");
    if (stray) return;
    sessionStorage.setItem("token", token);
    poll();
  };

  function pollIfWatched() {
    const isLocked = !byId("unlock").hidden;
    if (!document.hidden && !isLocked) poll();
  }

  setInterval(pollIfWatched, POLL_MS);
  addEventListener("focus", pollIfWatched);
  poll();
}
