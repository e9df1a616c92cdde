// Keeps the page current by fetching it again and changing only what differs, so focus and typing survive.

const PATIENCE_MS = 15_000;
const main = document.getElementById("main");
const warning = document.getElementById("outdated");
const pause = document.getElementById("pause");
let updatedAt = new Date();

function isSame(shown, fresh) {
  return shown.nodeName === fresh.nodeName && shown.id === fresh.id;
}

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  // Whether a fold is open is the reader's choice.
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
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
  for (const id of ["main", "sections"]) patch(document.getElementById(id), page.getElementById(id));
  updatedAt = new Date();
  warning.hidden = true;
}

// A page that has stopped updating must not pass for a healthy fleet.
function warn(reason) {
  warning.textContent = `Not updated since ${updatedAt.toLocaleString()}. ${reason}.`;
  warning.hidden = false;
}

function isHeld() {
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
