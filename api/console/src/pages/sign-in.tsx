import type { TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call } from "../api/client.ts";
import { hasCode, messageOf } from "../api/errors.ts";
import { beginSession, endSession, session } from "../api/session.ts";
import { FormValues, TextField } from "../ui/fields.tsx";
import { Reason } from "../ui/states.tsx";

/** The ticket in the address, which is then removed from the address and the tab's history. */
export function takeTicket(): string | undefined {
  const ticket = /^#ticket=(.+)/.exec(location.hash)?.[1];
  if (ticket) history.replaceState(null, "", location.pathname);
  return ticket;
}

/** Only the session's token is kept, and never the key. Returns why it failed, if it did. */
async function signIn(secret: string, ifUnknown: string): Promise<string | undefined> {
  // fetch() would throw for a header that has other characters.
  if (!/^[!-~]+$/.test(secret)) return ifUnknown;
  try {
    beginSession((await call("post", "/v1/console/session", { token: secret })).token);
  } catch (error) {
    return hasCode(error, "unauthorized") ? ifUnknown : messageOf(error);
  }
}

export async function signInWithTicket(ticket: string): Promise<void> {
  const failure = await signIn(ticket, "That link has been used, or has expired. Get a new one.");
  if (failure && !session.value.token) endSession(failure);
}

export function SignIn({ notice }: { notice?: string }): VNode {
  const [isBusy, setBusy] = useState(false);
  useEffect(() => {
    document.title = "Sign in · Hutch";
  }, []);

  async function submit(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    const key = new FormValues(event.currentTarget).text("key") ?? "";
    const failure = await signIn(key, "That key is not valid. Check it, or ask for a new one.");
    if (failure) endSession(failure);
    setBusy(false);
  }

  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={(event) => void submit(event)}>
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Sign in to Hutch
        </h1>
        {notice && (
          <div class="notice warn" role="alert">
            <p>
              <Reason text={notice} />
            </p>
          </div>
        )}
        <p>
          Run <code>hutch console</code> to open this page signed in, or paste an API key.
        </p>
        <TextField label="API key" name="key" placeholder="hutch_…" isSecret required />
        <button class="primary" aria-disabled={isBusy}>
          {isBusy && <span class="spinner" />}Sign in
        </button>
        <small>The session belongs to this tab, and lasts for up to 12 hours.</small>
      </form>
    </main>
  );
}
