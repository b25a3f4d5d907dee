import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { AccessContext, accessOf } from "./access.ts";
import { call } from "./api/client.ts";
import { session } from "./api/session.ts";
import { Layout } from "./layout.tsx";
import { SignIn, signInWithTicket, takeTicket } from "./pages/sign-in.tsx";
import { useOnce } from "./resource.ts";
import { route } from "./route.ts";
import { useStore } from "./store.ts";
import { closeDialog, DialogHost } from "./ui/dialog.tsx";
import { Loaded, Loading } from "./ui/states.tsx";
import { Toasts, toasts } from "./ui/toasts.tsx";

function SignedIn(): VNode {
  const info = useOnce((signal) => call("get", "/v1/info", { signal }), []);
  useEffect(() => route.subscribe(closeDialog), []);
  // Whoever signs in next must see nothing of this session.
  useLayoutEffect(
    () => () => {
      closeDialog();
      toasts.set([]);
    },
    [],
  );
  return (
    <Loaded what="the console" resource={info}>
      {(data) => (
        <AccessContext.Provider value={accessOf(data)}>
          <Layout info={data} />
          <DialogHost />
          <Toasts />
        </AccessContext.Provider>
      )}
    </Loaded>
  );
}

export function App(): VNode {
  const { token, notice } = useStore(session);
  const [ticket, setTicket] = useState(takeTicket);
  // A link that is pasted into an open console's tab changes only the fragment.
  useEffect(() => route.subscribe(() => setTicket((last) => takeTicket() ?? last)), []);
  useEffect(() => {
    if (ticket) void signInWithTicket(ticket).finally(() => setTicket(undefined));
  }, [ticket]);
  if (ticket) return <Loading what="the console" />;
  return token ? <SignedIn key={token} /> : <SignIn notice={notice} />;
}
