// Opens the page once the server has accepted the token.

import { adoptToken, connection } from "./api.js";
import "./attendance.js";
import "./camera.js";
import "./dropping.js";
import "./group.js";
import "./ignored.js";
import "./people.js";
import "./person.js";
import "./review.js";
import { go, route } from "./router.js";
import "./scan.js";
import "./slips.js";
import { connect, store } from "./store.js";
import { complain } from "./toast.js";
import "./together.js";
import "./undo.js";
import { $ } from "./view.js";

function setLocked(locked) {
  $("#opening").hidden = true;
  $("#locked").hidden = !locked;
  $("main").hidden = $("nav").hidden = locked;
}

async function open() {
  await connect();
  const { path, read_only, identity } = store.info;
  const file = path.split(/[\\/]/).pop();
  $("#gallery-name").textContent = file;
  document.body.classList.toggle("read-only", read_only);
  setLocked(false);
  const earlier = sessionStorage.getItem("gallery") ?? identity;
  sessionStorage.setItem("gallery", identity);
  if (earlier !== identity) complain({ message: `The server has another gallery, ${file}.` });
  // The ids in the address are of the earlier gallery.
  if (location.hash && earlier === identity) route();
  else go(store.library.scanned || store.scan.possible ? "people" : "identify", { replace: true });
}

connection.addEventListener("locked", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  setLocked(true);
});
connection.addEventListener("replaced", () => location.reload());
// A restarted server's link differs only after the "#", so the browser does not load the page anew.
addEventListener("hashchange", () => (adoptToken() ? open().catch(complain) : route()));
adoptToken();
open().catch(complain);
