import { useRef, useState } from "react";
import { Notice } from "./layout.tsx";

export function Copyable({ label, text }: { label: string; text: string }) {
  const [outcome, setOutcome] = useState("Copy");
  const shown = useRef<HTMLPreElement>(null);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // Over plain HTTP a page has no clipboard.
      getSelection()?.selectAllChildren(shown.current as HTMLElement);
      setOutcome("Selected");
    }
  }
  return (
    <figure className="copyable" aria-label={label}>
      <figcaption>
        {label}
        <button type="button" aria-live="polite" onClick={copy} onBlur={() => setOutcome("Copy")}>
          {outcome}
          <span className="unseen"> {label}</span>
        </button>
      </figcaption>
      <pre ref={shown}>{text}</pre>
    </figure>
  );
}

export const ShownOnce = ({ label, text }: { label: string; text: string }) => (
  <>
    <Notice tone="warn">Copy the {label.toLowerCase()} now. It will not be shown again.</Notice>
    <Copyable label={label} text={text} />
  </>
);

export async function saveFile(name: string, reply: Promise<Response>): Promise<void> {
  const content = await (await reply).blob();
  const link = Object.assign(document.createElement("a"), { download: name });
  // Not as its own type, so that it can only ever be saved, and never opened on this origin.
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
