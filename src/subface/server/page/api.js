// The REST API, and the token that opens it.

// Browsers let a request outlive its page only if its body is under 64 KB.
const KEEPALIVE_BYTES = 60_000;
// The page shows no ids, so such a refusal would mean nothing to its user.
const CITES_AN_ID = /has no (indexed )?(face|group|photo) \d|: face \d+ is not /;
const OUT_OF_DATE = "That has just been changed elsewhere, so nothing was done.";

/** Fires "locked" when the token is refused, and "replaced" when the server has another gallery. */
export const connection = new EventTarget();
let identity = null;

/** Make every later request hold only for the gallery with this identity. */
export function bindTo(gallery) {
  identity = gallery;
}

/** Move the link's token out of the address bar, into storage that only this tab can read. */
export function adoptToken() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return false;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  return true;
}

/** A list repeats its key, and a key without a value is left out. */
function encode(query) {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value ?? []].flat().map((one) => [key, one]),
  );
  return new URLSearchParams(pairs);
}

/** The response, or an error whose message is fit to show. `body` is a photo or a JSON value. */
export async function request(method, path, query = {}, body = undefined) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  if (identity) headers["Subface-Gallery"] = identity;
  const isPhoto = body instanceof Blob;
  if (body && !isPhoto) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const keepalive = method !== "GET" && !isPhoto && (body?.length ?? 0) < KEEPALIVE_BYTES;
  let response;
  try {
    const options = { method, body, headers, keepalive, cache: "no-store" };
    response = await fetch(`api/${path}?${encode(query)}`, options);
  } catch {
    const moved = body instanceof File ? ", and that the file has not moved" : "";
    throw new Error(`No answer. Check that subface serve is still running${moved}.`);
  }
  if (response.ok) return response;
  if (response.status === 401) connection.dispatchEvent(new Event("locked"));
  if (response.status === 412) connection.dispatchEvent(new Event("replaced"));
  const { detail = `The server failed (${response.status}). See its terminal.` } = await response
    .json()
    .catch(() => ({}));
  const error = new Error(CITES_AN_ID.test(detail) ? OUT_OF_DATE : detail);
  throw Object.assign(error, { status: response.status });
}

export async function json(...args) {
  return (await request(...args)).json();
}

/** The faces in a photo, left to right. */
export async function identify(photo, query) {
  return (await json("POST", "identify", query, photo)).filter((face) => face.box);
}
