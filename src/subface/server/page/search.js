// Finding people by what someone types.

const PLAIN = [..."abcdefghijklmnopqrstuvwxyz", "ae", "oe"];
const alphabet = new Intl.Collator("en", { sensitivity: "base" });

function remembered(compute) {
  const known = new Map();
  return (text) => known.get(text) ?? known.set(text, compute(text)).get(text);
}

// Unicode does not decompose letters such as ø and ł, but its sort order knows their base.
const plain = remembered((letter) => PLAIN.find((p) => !alphabet.compare(p, letter)) ?? letter);

/** The text without case, accents, apostrophes or other punctuation. */
const folded = remembered((text) =>
  text
    .replace(/[\p{P}\p{Cf}`´ʻʼ]/gu, "")
    .normalize("NFKD")
    .toUpperCase()
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[^\0-~]/gu, plain),
);

const wordsOf = (text) => folded(text.replaceAll(/[,-]/g, " ")).split(/\s+/).filter(Boolean);

/** Whether each word that was typed begins a word of the name. */
export const abbreviates = (text, name) =>
  wordsOf(text).every((typed) => wordsOf(name).some((word) => word.startsWith(typed)));

/** The people whose name holds every word typed, in any order, the best fit first. */
export function search(people, text) {
  const words = wordsOf(text);
  const found = people.filter(({ name }) => words.every((word) => folded(name).includes(word)));
  if (!words.length) return found;
  const fit = ({ name }) => {
    const padded = ` ${folded(name)} `;
    return words
      .flatMap((word) => [` ${word}`, ` ${word} `])
      .filter((part) => padded.includes(part)).length;
  };
  return Object.values(Object.groupBy(found, fit)).reverse().flat();
}

/** The people meant by "Ada and Bob", "Ada + Bob" or "Ada Bob", if it means several. */
export function searchSeveral(people, text) {
  const separator = /\sand\s|[+&,]/i;
  const parts = text.split(separator.test(text) ? separator : /\s/).filter((part) => part.trim());
  const meant = [...new Set(parts.map((part) => search(people, part)[0]))];
  return meant.length > 1 && meant.every(Boolean) ? meant : null;
}
