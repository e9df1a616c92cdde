// Keeps the page current by fetching it again and changing only what differs, so focus and typing survive.

const PATIENCE_MS = 15_000;
const SETTLE_MS = 1500;
const main = document.getElementById("main");
const warning = document.getElementById("outdated");
const pause = document.getElementById("pause");
let updatedAt = new Date();
let pointer = null;

// A page that answers a form takes the address of its own view, so that neither an update nor a reload posts again.
if (main.dataset.address) history.replaceState(null, "", main.dataset.address);

addEventListener("pointermove", (event) => (pointer = [event.clientX, event.clientY]));

function buttonUnderPointer() {
  return pointer && document.elementFromPoint(...pointer)?.closest("form[method=post] button");
}

// A click that was meant for one node's button must not land on another's, which an update has slid into its place.
function guarding(change) {
  const before = buttonUnderPointer();
  change();
  const after = buttonUnderPointer();
  if (!after || after === before) return;
  after.disabled = true;
  setTimeout(() => (after.disabled = false), SETTLE_MS);
}

function isSame(shown, fresh) {
  return shown.nodeName === fresh.nodeName && shown.id === fresh.id;
}

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  // Whether a fold is open is the reader's choice, and whether a button is disabled is this script's.
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "disabled" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, fresh);
}

function patchChildren(shown, fresh) {
  const named = new Map([...shown.children].filter((child) => child.id).map((child) => [child.id, child]));
  let next = shown.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const kept = named.get(wanted.id);
    // Removing what lies before a row, rather than moving the row, lets it keep the focus.
    if (kept?.parentNode === shown) while (next && next !== kept) next = removed(next);
    if (next && isSame(next, wanted)) {
      patch(next, wanted);
      next = next.nextSibling;
    } else {
      shown.insertBefore(wanted, next);
    }
  }
  while (next) next = removed(next);
}

function removed(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

async function update() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  // The session has ended, and this is the sign-in page.
  if (answer.redirected) return location.assign(answer.url);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!page.getElementById("main")) {
    return warn(page.querySelector("[role=alert]")?.textContent ?? `The answer had status ${answer.status}`);
  }
  if (page.documentElement.dataset.edition !== document.documentElement.dataset.edition) return location.reload();
  if (isHeld()) return;
  guarding(() => {
    for (const id of ["main", "sections"]) patch(document.getElementById(id), page.getElementById(id));
  });
  updatedAt = new Date();
  warning.hidden = true;
}

// A page that has stopped updating must not pass for a healthy fleet.
function warn(reason) {
  warning.textContent = `Not updated since ${updatedAt.toLocaleString()}. ${reason}.`;
  warning.hidden = false;
}

// The page stays as it is while its form is on the way, so a second click sends the same form, which acts once.
let sentAt = -Infinity;
addEventListener("submit", () => (sentAt = performance.now()));

function isHeld() {
  if (performance.now() < sentAt + PATIENCE_MS) return true;
  return document.hidden || pause.ariaPressed === "true";
}

pause.addEventListener("click", () => {
  const paused = pause.ariaPressed !== "true";
  pause.ariaPressed = String(paused);
  pause.textContent = paused ? "Paused" : "Live";
});

while (Number(main.dataset.seconds)) {
  await new Promise((wake) => {
    setTimeout(wake, main.dataset.seconds * 1000);
    document.onvisibilitychange = wake;
  });
  if (!isHeld()) await update().catch(() => warn("The orchestrator does not answer"));
}
