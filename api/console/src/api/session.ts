import { Store } from "../store.ts";

// Only this tab can read sessionStorage. A cookie would also go to previews on the same host.
const TOKEN = "hutch.token";

/** `notice` tells a person who is signed out why. */
export const session = new Store<{ token: string | null; notice?: string }>({
  token: sessionStorage.getItem(TOKEN),
});

export function beginSession(token: string): void {
  sessionStorage.setItem(TOKEN, token);
  session.set({ token });
}

export function endSession(notice?: string): void {
  sessionStorage.removeItem(TOKEN);
  session.set({ token: null, notice });
}
