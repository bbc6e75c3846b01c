// The list of people, and the dialog in which one is looked at, renamed or removed.

import { change, gallery, json, request } from "./api.js";
import { $, clone, count, isolated, paint, tell, toast } from "./view.js";

const PAGE = 100;
const dialog = $("#person");
const message = $(".message", dialog);
let people = [];
let listed = PAGE;
let loads = 0;
let shownName = null;

// Pictures are fetched as they come into sight: a gallery may hold thousands.
const loaders = new WeakMap();
const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    sight.unobserve(target);
    // A face that has just been removed leaves its square blank.
    loaders.get(target)().catch(console.warn);
  }
});

function paintWhenSeen(canvas, findId, margin) {
  loaders.set(canvas, async () => {
    const response = await request("GET", `faces/${await findId()}`);
    const picture = await createImageBitmap(await response.blob());
    paint(canvas, picture, [0, 0, picture.width, picture.height], margin);
    picture.close();
  });
  sight.observe(canvas);
}

/** Case and accents do not matter in a search. */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

function personItem({ name, faces }) {
  const item = clone("person");
  item.dataset.key = `${faces} ${name}`;
  $("bdi", item).textContent = name;
  $("span", item).textContent = count(faces, "face");
  $("button", item).onclick = () => openPerson(name);
  const firstId = async () => (await json("GET", "faces", { name }))[0].id;
  paintWhenSeen($("canvas", item), firstId, 0.8);
  return item;
}

function showList() {
  const wanted = folded($("#search").value);
  const found = people.filter(({ name }) => folded(name).includes(wanted));
  const roster = $("#roster");
  const focused = document.activeElement;
  const old = new Map([...roster.children].map((item) => [item.dataset.key, item]));
  const items = found
    .slice(0, listed)
    .map((person) => old.get(`${person.faces} ${person.name}`) ?? personItem(person));
  const hadFocus = roster.contains(focused);
  const same = items.length === old.size && items.every((item, i) => item === roster.children[i]);
  // Putting the same items back would swallow the click that brought the window to the front.
  if (!same) roster.replaceChildren(...items);
  if (hadFocus) (focused.isConnected ? focused : $("#people-title")).focus({ preventScroll: true });
  $("#more").hidden = found.length <= listed;
  $("#search").hidden = !people.length;
  $("#roster-note").hidden = found.length > 0;
  $("#roster-note").textContent = people.length
    ? "Nobody has that name."
    : "Nobody yet. Add a photo, then give a face a name.";
}

async function loadPeople() {
  const load = ++loads;
  const answer = await json("GET", "people");
  if (load !== loads) return; // a later answer is on its way
  const order = new Intl.Collator(undefined, { numeric: true });
  people = answer.sort((a, b) => order.compare(a.name, b.name));
  const faces = people.reduce((sum, person) => sum + person.faces, 0);
  $("#totals").textContent = faces
    ? `${count(people.length, "person", "people")}, ${count(faces, "face")}`
    : "";
  const options = new DocumentFragment();
  for (const { name } of people) options.append(new Option("", name));
  $("#names").replaceChildren(options);
  showList();
}

async function openPerson(name) {
  let faces;
  try {
    faces = await json("GET", "faces", { name });
  } catch (error) {
    toast(error.message, "bad");
    gallery.dispatchEvent(new Event("change"));
    return;
  }
  showName(faces[0].name);
  tell(message);
  $(".crops", dialog).replaceChildren(...faces.map(cropItem));
  if (!dialog.open) dialog.showModal();
}

function showName(name) {
  shownName = $("h2", dialog).textContent = $("input", dialog).value = name;
}

function cropItem({ id }) {
  const item = clone("crop");
  $("canvas", item).setAttribute("aria-label", `Face ${id}`);
  $("button", item).setAttribute("aria-label", `Remove face ${id}`);
  $("button", item).onclick = reporting(() => removeFace(id, item));
  paintWhenSeen($("canvas", item), () => id, 1);
  return item;
}

/** A handler whose failure is shown in the dialog. */
function reporting(action) {
  return (event) => {
    event.preventDefault();
    action().catch((error) => tell(message, error.message, "bad"));
  };
}

function confirmed(question, consequence) {
  const box = $("#confirm");
  $("#question").textContent = question;
  $("#consequence").textContent = `${consequence} This cannot be undone.`;
  box.returnValue = "";
  box.showModal();
  return new Promise((resolve) => (box.onclose = () => resolve(box.returnValue === "yes")));
}

async function removeFace(id, item) {
  const who = isolated(shownName);
  const neighbour = item.nextElementSibling ?? item.previousElementSibling;
  const consequence = neighbour
    ? `It is erased from the gallery, and ${who} keeps the others.`
    : `It is the only one, so ${who} is removed too.`;
  if (!(await confirmed("Remove this face?", consequence))) return;
  await change("DELETE", `faces/${id}`);
  if (!neighbour) return leave();
  item.remove();
  $("button", neighbour).focus();
  tell(message, "Removed the face.");
}

async function removePerson() {
  const faces = count($(".crops", dialog).children.length, "face");
  const question = `Remove ${isolated(shownName)}?`;
  if (!(await confirmed(question, `The name and ${faces} are erased from the gallery.`))) return;
  await change("DELETE", "people", { name: shownName });
  leave();
}

function leave() {
  dialog.close();
  toast(`Removed ${isolated(shownName)}.`);
}

async function rename() {
  const name = $("input", dialog).value;
  await change("PATCH", "people", { name: shownName, new_name: name });
  await openPerson(name);
  tell(message, "Renamed.");
}

$("form", dialog).onsubmit = reporting(rename);
$("#remove-person").onclick = reporting(removePerson);
$(".close", dialog).onclick = () => dialog.close();
dialog.onclose = () => {
  $(".crops", dialog).replaceChildren();
  // The button that opened the dialog is gone if its person has changed.
  if (!$("#roster").contains(document.activeElement)) $("#people-title").focus();
};
$("#search").oninput = showList;
$("#more").onclick = () => {
  listed += PAGE;
  showList();
  $("button", $("#roster").children[listed - PAGE]).focus();
};

function reload() {
  loadPeople().catch((error) => error.status === 401 || toast(error.message, "bad"));
}

gallery.addEventListener("change", reload);
// The command line may have changed the gallery while another window was in front.
addEventListener("focus", () => $("main").hidden || reload());
