// Keys, dropped files, sign-in links and the way back. Everything else works without this script.
"use strict";

// A key or button pressed while the next page loads would act on the message that was just taught.
const PATIENCE_MS = 10000;
const isLeaving = () => document.body.classList.contains("leaving");
const stay = () => document.body.classList.remove("leaving");
addEventListener("pageshow", stay);
addEventListener("submit", (event) => {
  if (isLeaving()) event.preventDefault();
  if (event.target.method !== "post") return;
  if (event.target.querySelector("[name=back]")) sessionStorage.scrolled = `${location.pathname} ${scrollY}`;
  document.body.classList.add("leaving");
  setTimeout(stay, PATIENCE_MS);
});

// The style sheet stops a quick second click. This stops a slow one, which the system counts.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

function signInFromLink() {
  const form = document.getElementById("sign-in");
  if (!form || !location.hash) return;
  form.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.requestSubmit();
}

// Only the address of a session is remembered, for whoever later opens the bare one.
function offerLastSession() {
  const home = new URL("./", location).pathname;
  const resume = document.getElementById("resume");
  if (document.getElementById("sign-out")) localStorage.home = home;
  else if (resume && home === localStorage.home) localStorage.removeItem("home");
  else if (resume && localStorage.home) {
    resume.querySelector("a").href = localStorage.home;
    resume.hidden = false;
  }
}

// A form's answer is a new page, which would else begin at the top of the list.
function restoreScroll() {
  const [path, top] = sessionStorage.scrolled?.split(" ") ?? [];
  sessionStorage.removeItem("scrolled");
  if (path === location.pathname && document.querySelector(".list")) scrollTo(0, Number(top));
}

// The server keeps nothing that is tried, so the tab's history does. Replacing an entry also makes
// Back ask for it with a GET, where the browser would else want to send a form again.
async function keepWhatWasTried() {
  const { text, sealed } = history.state ?? {};
  const form = document.getElementById("try");
  const shown = document.querySelector("[data-tried] [name=sealed]")?.value;
  if (shown || document.querySelector("[role=alert]")) history.replaceState({ sealed: shown }, "");
  if (!form) return;
  const field = form.elements.text;
  const keep = () => history.replaceState({ text: field.value }, "");
  field.value ||= text ?? "";
  field.addEventListener("change", keep);
  form.addEventListener("submit", keep);
  if (!sealed) return;
  const reply = await fetch(form.action, { method: "POST", body: new URLSearchParams({ sealed }) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (reply.ok) document.querySelector("main").replaceWith(page.querySelector("main"));
}

const rows = [...document.querySelectorAll("#waiting > li")];
const chosenRow = () => document.querySelector(".chosen");

function choose(row) {
  chosenRow()?.classList.remove("chosen");
  row.classList.add("chosen");
}

// Back loads the page afresh, and must choose the message that was opened.
function rememberPlace(row) {
  const address = new URL(location);
  address.searchParams.set("at", row.dataset.id);
  history.replaceState(null, "", address);
}

function isInSight(row) {
  const { left, top, height } = row.querySelector("a").getBoundingClientRect();
  return row.contains(document.elementFromPoint(left + 1, top + height / 2));
}

function move(step) {
  const row = chosenRow() ? rows[rows.indexOf(chosenRow()) + step] : rows.find(isInSight) ?? rows[0];
  if (!row) return;
  choose(row);
  row.querySelector("a").focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
  if (!isInSight(row)) row.scrollIntoView({ block: "center" });
}

const press = (scope, key) => scope.querySelector(`[data-key="${key}"]`)?.click();

// In a list, a key teaches only a message that can be seen to be chosen. Else it shows one.
function teach(key) {
  if (!rows.length) press(document, key);
  else if (!chosenRow()) move(0);
  else if (isInSight(chosenRow())) press(chosenRow(), key);
  else chosenRow().scrollIntoView({ block: "center" });
}

function onKey(event) {
  const isTyping = event.target.matches("input, textarea, select");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  if (event.key === "Escape") document.querySelector(".confirm[open]")?.removeAttribute("open");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") move(event.key === "j" ? 1 : -1);
  if (event.key === "o") chosenRow()?.querySelector("a").click();
  if (event.repeat) return;
  if (event.key === "h" || event.key === "s") teach(event.key);
  if (event.key === "u") press(document, "u");
}

function takeFiles(form) {
  const input = form.elements.file;
  const most = Number(input.dataset.mostBytes);
  const send = () => {
    const isTooLarge = input.files[0]?.size > most;
    input.setCustomValidity(isTooLarge ? `A message can be at most ${most / 2 ** 20} MB.` : "");
    if (input.files.length) form.requestSubmit();
    if (isTooLarge) input.value = "";
  };
  input.addEventListener("change", send);
  form.elements.text.addEventListener("input", () => input.setCustomValidity(""));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    input.files = first.files;
    send();
  });
  // Going back would otherwise leave the last file chosen, and it would win over new text.
  addEventListener("pageshow", () => { input.value = ""; });
}

addEventListener("keydown", onKey);
addEventListener("hashchange", signInFromLink);
for (const row of rows) {
  row.addEventListener("focusin", () => choose(row));
  row.addEventListener("click", () => choose(row));
  row.querySelector("a").addEventListener("click", () => rememberPlace(row));
}
document.querySelector(".search select")?.addEventListener("change", (event) => event.target.form.requestSubmit());
restoreScroll();
const box = chosenRow()?.getBoundingClientRect();
if (box && (box.top < 0 || box.bottom > innerHeight - 100)) chosenRow().scrollIntoView({ block: "center" });
if (document.getElementById("try")) takeFiles(document.getElementById("try"));
keepWhatWasTried();
signInFromLink();
offerLastSession();
