import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { Problem, useAction, type View } from './parts.js';

interface Props {
  /** Of the button that opens it. */
  label: string;
  title: string;
  confirm: string;
  isPrimary?: boolean;
  onSubmit(form: FormData): Promise<unknown>;
  children: ComponentChildren;
}

/** A button that asks before it acts. The form stays open, with the reason, if the server refuses. */
export function FormButton({ label, title, confirm, isPrimary, onSubmit, children }: Props): View {
  const dialog = useRef<HTMLDialogElement>(null);
  const { act, isBusy, problem } = useAction();
  function submit(event: Event): void {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    act(() => onSubmit(form).then(() => dialog.current?.close()));
  }
  return (
    <>
      <button type="button" class={isPrimary ? 'primary' : undefined} onClick={() => dialog.current?.showModal()}>
        {label}
      </button>
      <dialog ref={dialog} aria-label={title}>
        <form onSubmit={submit}>
          <h2>{title}</h2>
          {children}
          <Problem text={problem} />
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Close
            </button>
            <button type="submit" class="primary" aria-busy={isBusy}>
              {confirm}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
