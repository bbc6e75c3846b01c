// The REST API, and the token that opens it.

/**
 * Fires "change" when the gallery may have changed, "edit" after a renaming or a removal, and
 * "locked" when the token is refused.
 */
export const gallery = new EventTarget();

/** Move the link's token out of the address bar, into storage that only this tab can read. */
export function adoptToken() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}

/** The response, or an error whose message is fit to show. */
export async function request(method, path, query = {}, body = undefined) {
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
      method,
      body,
      headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
      cache: "no-store",
    });
  } catch {
    const moved = body instanceof File ? ", and that the file has not moved" : "";
    throw new Error(`No answer. Check that subface serve is still running${moved}.`);
  }
  if (response.ok) return response;
  if (response.status === 401) gallery.dispatchEvent(new Event("locked"));
  const { detail } = await response.json().catch(() => ({}));
  const error = new Error(detail ?? `The server failed (${response.status}). See its terminal.`);
  throw Object.assign(error, { status: response.status });
}

export async function json(...args) {
  return (await request(...args)).json();
}

/** A request that changes the gallery. Even a refusal may mean that the page is out of date. */
export async function change(method, ...args) {
  try {
    const response = await request(method, ...args);
    if (method !== "POST") gallery.dispatchEvent(new Event("edit"));
    return response;
  } finally {
    gallery.dispatchEvent(new Event("change"));
  }
}

/** The faces in a photo, left to right. */
export async function identify(photo, query) {
  return (await json("POST", "identify", query, photo)).filter((face) => face.box);
}
