// Keeps the overview fresh: fetches it again, and replaces the parts that differ.

const BUSY_MS = 1000;
const IDLE_MS = 3000;
const REST_FACTOR = 5; // a large database is slow to report on, and is asked less often

const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

async function refresh() {
  const reply = await fetch(location.href);
  if (reply.status === 401) location.reload();
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (shown.get(fresh.id) === fresh.outerHTML || isSelected(old)) continue;
    shown.set(fresh.id, fresh.outerHTML);
    const focused = focusable(old).indexOf(document.activeElement);
    old.replaceWith(fresh);
    focusable(fresh)[focused]?.focus({ preventScroll: true });
  }
}

const focusable = (part) => [...part.querySelectorAll("a[href], button, select")];
const isSelected = (part) => !getSelection().isCollapsed && getSelection().containsNode(part, true);

for (let tookMs = 0; ; ) {
  const pause = document.getElementById("controls").dataset.job ? BUSY_MS : IDLE_MS;
  await new Promise((wake) => setTimeout(wake, Math.max(pause, REST_FACTOR * tookMs)));
  if (document.hidden) continue;
  const started = performance.now();
  const isAnswered = await refresh().then(() => true, () => false);
  document.getElementById("offline").hidden = isAnswered;
  tookMs = isAnswered ? performance.now() - started : 0;
}
