// Short notices at the foot of the window. An error has its own, so that no news can cover it.

import { $, tell } from "./view.js";

const NEWS_MS = 8000;
const ERROR_MS = 12_000;
let newsTimer;
let errorTimer;

/** Show news for a moment, with a button if there is an `undo` function. */
export function toast(text, undo = null) {
  clearTimeout(newsTimer);
  $("#news span").textContent = text;
  $("#undo").hidden = !undo;
  $("#undo").onclick = undo;
  if (text) newsTimer = setTimeout(toast, NEWS_MS, "");
}

export function complain({ message, status }) {
  if (status === 401 || status === 412) return; // the whole page says so
  clearTimeout(errorTimer);
  tell($("#error"), message, "bad");
  errorTimer = setTimeout(tell, ERROR_MS, $("#error"));
}

/** An event handler whose failure is shown. */
export const reporting = (action) => () => action().catch(complain);
