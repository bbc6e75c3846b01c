// The server's scan: the offer of sface, the progress, and the files that were passed over.

import { json } from "./api.js";
import { change } from "./changes.js";
import { onScan, store } from "./store.js";
import { complain, reporting } from "./toast.js";
import { $, count, setText, tell } from "./view.js";

const MOST_NAMED = 1000;
const start = (query) => change(["POST", "library/scan", query]);

function describe({ running, done, total, result }) {
  if (!running) return result ? `Scanned: ${count(result.read, "new or changed file")}.` : "";
  if (!total) return "Looking for new photos…";
  if (done === total) return "Grouping the faces…";
  return `Scanning: ${done.toLocaleString("en")} of ${count(total, "file")}`;
}

function notesOf({ result }) {
  const skipped = Object.values(result?.skipped ?? {}).reduce((sum, number) => sum + number, 0);
  return { errors: result?.errors ?? [], remarks: result?.remarks ?? [], skipped };
}

onScan((scan) => {
  const { errors, remarks, skipped } = notesOf(scan);
  const notes = [
    errors.length && `${count(errors.length, "file")} unreadable`,
    skipped && `${count(skipped, "file")} skipped`,
    remarks.length && count(remarks.length, "remark"),
  ].filter(Boolean);
  $("#offer").hidden = !scan.offers_sface;
  $("#scan").hidden = !scan.possible || (scan.offers_sface && !scan.running && !scan.result);
  tell($("#scan .message"), scan.error ?? describe(scan), scan.error ? "bad" : "quiet");
  $("#scan progress").hidden = !scan.running;
  if (scan.done < scan.total) $("#scan progress").value = scan.done / scan.total;
  else $("#scan progress").removeAttribute("value");
  $("#scan button").hidden = scan.running;
  $("#scan details").hidden = !notes.length;
  $("#scan details").open &&= notes.length > 0;
  setText($("#scan summary"), notes.join(", "));
});

$("#scan details").ontoggle = reporting(async () => {
  if (!$("#scan details").open) return;
  const { errors, remarks, skipped } = notesOf(store.scan);
  const files = await json("GET", "library/skipped", { limit: MOST_NAMED });
  const lines = [...errors, ...remarks, ...files.map((one) => `${one.source}: ${one.message}`)];
  if (skipped > files.length) lines.push(`and ${count(skipped - files.length, "other file")}`);
  $("#scan details p").textContent = lines.join("\n");
});
$("#scan button").onclick = reporting(() => {
  $("#people h2").focus();
  return start();
});
for (const button of document.querySelectorAll("#offer button")) {
  button.onclick = async () => {
    const sface = button.matches(".primary");
    $("#people h2").focus();
    $("#offer").inert = true;
    tell($("#offer .message"), sface ? "Getting sface…" : "", "quiet");
    await start({ sface }).catch(complain);
    tell($("#offer .message"));
    $("#offer").inert = false;
  };
}
