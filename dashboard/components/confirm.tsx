import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError } from "../api/client.ts";
import { visible } from "../model/format.ts";
import { Notice } from "./page.tsx";

interface ConfirmProps {
  question: string;
  /** The label of the button that goes ahead. */
  answer: string;
  danger?: boolean;
  /** Keeps that button disabled until something in the dialog is agreed to. */
  held?: boolean;
  act: () => Promise<void>;
  children: ComponentChildren;
}

function Refusal({ error }: { error: ApiError }): VNode {
  if (error.status === 403) {
    return (
      <Notice tone="warn" role="alert">
        <p>
          <strong>You have read-only access,</strong> so nothing was changed. To do this, sign in with the full key or
          as an operator, or send the link to this page to someone who can.
        </p>
      </Notice>
    );
  }
  return (
    <Notice tone="bad" role="alert">
      <p class="message">{visible(error.message)}</p>
      {error.temporary && <p>The request may still have arrived: look at the stack’s runs before you try again.</p>}
    </Notice>
  );
}

function Dialog({
  question,
  answer,
  danger,
  held,
  act,
  children,
  closed,
}: ConfirmProps & { closed: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError | undefined>(undefined);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function confirm(): Promise<void> {
    if (busy) return;
    setBusy(true);
    try {
      await act();
      dialog.current?.close();
    } catch (thrown) {
      setError(asApiError(thrown));
      setBusy(false);
    }
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={closed}>
      <h2 id={titleId}>{question}</h2>
      {children}
      {error && <Refusal error={error} />}
      <div class="actions">
        <button type="button" onClick={() => dialog.current?.close()}>
          Go back
        </button>
        <button
          type="button"
          class={danger ? "danger" : "primary"}
          disabled={held}
          aria-disabled={busy}
          onClick={() => void confirm()}
        >
          {answer}
        </button>
      </div>
    </dialog>
  );
}

/** A button that does nothing until its question has been answered. */
export function ConfirmButton({
  label,
  primary,
  ...confirm
}: ConfirmProps & { label: ComponentChildren; primary?: boolean }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        class={primary ? "primary" : undefined}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {label}
      </button>
      {open && <Dialog {...confirm} closed={() => setOpen(false)} />}
    </>
  );
}
