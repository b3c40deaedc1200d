// The page: what the link has left, the ways to give it files, and a row for each file.
import { Delivery } from "./delivery.ts";
import { type Grant, readGrant } from "./holder.ts";
import { explain, formatKinds, formatSize, formatTime, USED_UP } from "./words.ts";

const UPLOADS_AT_ONCE = 3;

const find = <Found extends HTMLElement>(selector: string, within: ParentNode = document) =>
  within.querySelector(selector) as Found;

const zone = find("#zone");
const picker = find<HTMLInputElement>("#picker");

function showNotice(message: string): void {
  Object.assign(find("#notice"), { textContent: message, hidden: !message });
  zone.hidden = Boolean(message);
}

function showGrant({ remainingBytes, remainingUploads, kinds, expiresAt }: Grant): void {
  find("#bytes").textContent = remainingBytes === null ? "No limit" : formatSize(remainingBytes);
  find("#uploads").textContent = remainingUploads?.toLocaleString() ?? "No limit";
  find("#kinds").textContent = formatKinds(kinds).replace(/^./, (initial) => initial.toUpperCase());
  find("#expiry").textContent = formatTime(expiresAt);
  find("#terms").hidden = false;
  picker.accept = kinds.includes("file") ? "" : kinds.map((kind) => `${kind}/*`).join();
  showNotice(remainingBytes === 0 || remainingUploads === 0 ? USED_UP : "");
}

async function refresh(): Promise<void> {
  try {
    showGrant(await readGrant());
  } catch (error) {
    const { message, isFinal } = explain(error);
    if (isFinal) find("#terms").hidden = true;
    // After a passing failure, the last figures are better than none.
    if (find("#terms").hidden) showNotice(message);
  }
}

// One after another, so that an older answer cannot replace a newer.
let refreshed = refresh();
const waiting: (() => Promise<void>)[] = [];
let underWay = 0;

// A file gets its slot only when its turn comes, so that no slot expires in the queue.
async function work(): Promise<void> {
  if (underWay === UPLOADS_AT_ONCE) return;
  underWay += 1;
  for (let send = waiting.shift(); send; send = waiting.shift()) {
    await send();
    refreshed = refreshed.then(refresh);
  }
  underWay -= 1;
}

function addRow(file: File): void {
  const row = find("li", document.importNode(find<HTMLTemplateElement>("#row").content, true));
  const [bar, retry] = [find<HTMLProgressElement>("progress", row), find("button", row)];
  find(".name", row).textContent = file.name;
  find(".size", row).textContent = formatSize(file.size);
  bar.setAttribute("aria-label", file.name);
  retry.setAttribute("aria-label", `Try again: ${file.name}`);
  find("#files").append(row);

  function show(state: "sending" | "sent" | "failed", status: string, share: number): void {
    row.dataset.state = state;
    bar.value = share;
    find(".status", row).textContent = status;
    if (state !== "sending") find("#announcement").textContent = `${file.name}: ${status}`;
  }
  const showProgress = (share: number) =>
    show("sending", share < 1 ? `Sending, ${Math.floor(share * 100)}%` : "Finishing", share);
  const delivery = new Delivery(file, showProgress);

  async function send(): Promise<void> {
    showProgress(0);
    try {
      await delivery.send();
      show("sent", "Sent", 1);
    } catch (error) {
      const { message, mayRetry } = explain(error);
      show("failed", message, 0);
      retry.hidden = !mayRetry;
    }
  }

  function enqueue(): void {
    show("sending", "Waiting", 0);
    waiting.push(send);
    void work();
  }
  retry.onclick = () => {
    // The keyboard keeps its place when the button goes.
    row.tabIndex = -1;
    row.focus();
    retry.hidden = true;
    enqueue();
  };
  enqueue();
}

find("#choose").onclick = () => picker.click();
picker.onchange = () => {
  for (const file of picker.files ?? []) addRow(file);
  // Or choosing the same file again would be no change.
  picker.value = "";
};

// On the whole window: a file dropped beside the zone would otherwise replace the page.
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("hovered");
});
addEventListener("dragleave", () => zone.classList.remove("hovered"));
addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("hovered");
  if (!zone.hidden) for (const file of event.dataTransfer?.files ?? []) addRow(file);
});

addEventListener("beforeunload", (event) => underWay > 0 && event.preventDefault());
// Another link, pasted over this one, differs only in its fragment.
addEventListener("hashchange", () => location.reload());
