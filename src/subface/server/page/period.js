// The dates between which a view shows photos, and the button that downloads all of those.

import { download } from "./downloads.js";
import { reload } from "./router.js";
import { reporting } from "./toast.js";
import { $, clone, count, onSubmit, tell } from "./view.js";

// Photos asked for first, so that a view of thousands appears as quickly as any other.
const FIRST = 120;

/** Whether the calendar has this year, month or day. */
function exists(text) {
  const day = `${text}-01-01`.slice(0, 10);
  return day > "0001" && new Date(day).toJSON()?.startsWith(day);
}

function faultIn({ since, until }) {
  const unreal = [since, until].find((text) => text && !exists(text));
  if (unreal) return `There is no ${unreal}.`;
  return until && since.slice(0, until.length) > until ? "From must not come after To." : "";
}

export class Period {
  form = clone("period");
  #dates = {};
  #limit = FIRST;
  #search;
  #counts = "";
  #fault = "";

  /** `search()` gives the rest of the view's query. */
  constructor(view, search) {
    this.#search = search;
    $(".tiles", view).before(this.form);
    const apply = reporting(async () => this.#read() && reload());
    onSubmit(this.form, apply);
    this.form.oninput = apply;
    $(".download", this.form).onclick = reporting(async () => {
      if (this.#fault) throw new Error(this.#fault);
      if (this.form.reportValidity()) await download({ ...search(), ...this.#dates });
    });
  }

  #read() {
    const { since, until } = Object.fromEntries(new FormData(this.form));
    const isComplete = this.form.checkValidity();
    this.#fault = isComplete ? faultIn({ since, until }) : "";
    this.#describe();
    if (!isComplete || this.#fault) return false;
    this.#dates = { since: since || null, until: until || null };
    return true;
  }

  #describe() {
    tell($("output", this.form), this.#fault || this.#counts, this.#fault ? "bad" : "quiet");
  }

  /** Begin with the first few photos again, and with every date unless `keepsDates`. */
  reset({ keepsDates = false } = {}) {
    if (!keepsDates) this.form.reset();
    this.#read();
    this.#limit = FIRST;
    this.form.hidden = !keepsDates;
  }

  get query() {
    return { ...this.#search(), ...this.#dates, limit: this.#limit };
  }

  includes({ taken }) {
    const { since, until } = this.#dates;
    if (!taken) return !since && !until;
    return (!since || taken >= since) && (!until || taken.slice(0, until.length) <= until);
  }

  /** Show a search's counts, and fetch the rest of it. */
  show({ total, undated }) {
    const left = undated ? `, and ${undated.toLocaleString("en")} undated left out` : "";
    this.form.hidden = false;
    this.#counts = count(total, "photo") + left;
    this.#describe();
    $(".download", this.form).hidden = !total;
    if (!this.#limit) return;
    this.#limit = null;
    reporting(reload)();
  }
}
