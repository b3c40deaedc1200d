import { useMutation } from "@tanstack/react-query";
import { createContext, type ReactNode, use, useEffect, useId, useRef, useState } from "react";
import { createPortal } from "react-dom";
import type { Progress, WorkOptions } from "../../../src/client/index.ts";
import { count } from "../format.ts";
import { Notice } from "./layout.tsx";
import { messageOf } from "./states.tsx";

interface DialogButtonProps {
  label: string;
  /** Tells it from its likes in other rows, for those who cannot see the row. */
  subject?: string;
  look?: "primary" | "danger";
  /** A `Dialog`. It is made afresh at each opening. */
  children: ReactNode;
}

const Closed = createContext(() => {});

export function DialogButton({ label, subject, look, children }: DialogButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        className={look}
        aria-label={subject && `${label} ${subject}`}
        onClick={() => setOpen(true)}
      >
        {label}
      </button>
      {isOpen && createPortal(<Closed value={() => setOpen(false)}>{children}</Closed>, document.body)}
    </>
  );
}

/** What `act` gives if the form is to be sent again. */
export const STAY_OPEN = Symbol();

interface DialogProps<Result> {
  title: string;
  verb: string;
  isDangerous?: boolean;
  /** Long work reports its progress through `work`, and can then be cancelled. */
  act(form: FormData, work: WorkOptions): Promise<Result>;
  /** What to show afterwards. Without it, the dialog closes. */
  outcome?(result: Result): ReactNode;
  onChange?(): void;
  children: ReactNode;
}

/** A form in a modal dialog. What was typed stays when the server refuses it. */
export function Dialog<Result>({ title, verb, isDangerous, act, outcome, onChange, children }: DialogProps<Result>) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  const closed = use(Closed);
  const [progress, onProgress] = useState<Progress>();
  const [cancelled] = useState(() => new AbortController());
  const mutationFn = (form: FormData) => act(form, { onProgress, signal: cancelled.signal });
  // An outcome may hold a secret, which is not kept once it has been shown.
  const { mutate, data, error, isPending, isSuccess } = useMutation({ mutationFn, gcTime: 0 });
  useEffect(() => dialog.current?.showModal(), []);
  const mustWait = isPending && !progress;
  const isDone = isSuccess && outcome !== undefined;
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={() => {
        cancelled.abort();
        closed();
      }}
      onCancel={(event) => mustWait && event.preventDefault()}
    >
      <form
        onChange={onChange}
        onSubmit={(event) => {
          event.preventDefault();
          if (isDone) close();
          else if (!isPending)
            mutate(new FormData(event.currentTarget), {
              onSuccess: (result) => outcome || result === STAY_OPEN || close(),
            });
        }}
      >
        <h2 id={id}>{title}</h2>
        <div className="fields">{isDone ? outcome(data) : children}</div>
        {isPending && progress && (
          <label className="progress">
            {progress.step}: {count(progress.done)}
            <progress value={progress.total && progress.done} max={progress.total} />
          </label>
        )}
        {error && <Notice tone="bad">{messageOf(error)}</Notice>}
        <footer>
          {!isDone && (
            <button type="button" onClick={close} disabled={mustWait}>
              Cancel
            </button>
          )}
          <button type="submit" className={isDangerous && !isDone ? "primary danger" : "primary"} aria-busy={isPending}>
            {isDone ? "Done" : verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

interface ConfirmProps {
  verb: string;
  subject: string;
  act(form: FormData, work: WorkOptions): Promise<unknown>;
  /** What will happen. */
  children: ReactNode;
}

/** A button for what cannot be undone. */
export const Confirm = ({ verb, subject, act, children }: ConfirmProps) => (
  <DialogButton label={verb} subject={subject} look="danger">
    <Dialog title={`${verb} ${subject}?`} verb={verb} isDangerous act={act}>
      <p>{children}</p>
    </Dialog>
  </DialogButton>
);

/** A button that acts at once. */
export function Action({ label, subject, act }: { label: string; subject?: string; act(): Promise<unknown> }) {
  const { mutate, error, isPending } = useMutation({ mutationFn: act });
  return (
    <>
      <button
        type="button"
        aria-label={subject && `${label} ${subject}`}
        aria-busy={isPending}
        onClick={() => isPending || mutate()}
      >
        {label}
      </button>
      {error && <Notice tone="bad">{messageOf(error)}</Notice>}
    </>
  );
}
