// Opens the page once the server has accepted the token.

import { adoptToken, gallery, json } from "./api.js";
import { setFalseAlarms } from "./camera.js";
import "./people.js";
import { limitUploads } from "./photos.js";
import { $, showView, toast } from "./view.js";

function setLocked(locked) {
  $("#locked").hidden = !locked;
  $("main").hidden = locked;
}

async function open() {
  adoptToken();
  try {
    const info = await json("GET", "info");
    const file = info.path.split(/[\\/]/).pop();
    $("#gallery-name").textContent = info.read_only ? `${file} (read-only)` : file;
    document.body.classList.toggle("read-only", info.read_only);
    limitUploads(info.max_upload_bytes);
    setFalseAlarms(info.false_alarms);
    setLocked(false);
    gallery.dispatchEvent(new Event("change"));
  } catch (error) {
    if (error.status !== 401) toast(error.message, "bad");
  }
}

for (const button of $("nav").children) button.onclick = () => showView(button.value);
gallery.addEventListener("locked", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  setLocked(true);
});
// A restarted server's link differs only after the "#", so the browser does not load the page anew.
addEventListener("hashchange", open);
open();
