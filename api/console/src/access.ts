import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Info } from "./api/types.ts";

/** What the session's key may do. The service enforces it; the console only hides the rest. */
export interface Access {
  tenant: string;
  keyId?: string;
  isAdmin: boolean;
  canChange: boolean;
  /** The id of the one sandbox that the key reaches. */
  onlySandbox?: string;
}

export function accessOf({ owner, key }: Info): Access {
  return {
    tenant: owner,
    keyId: key?.id,
    isAdmin: owner === "admin",
    canChange: !key?.readOnly,
    onlySandbox: key?.sandbox ?? undefined,
  };
}

export const AccessContext = createContext<Access>({
  tenant: "",
  isAdmin: false,
  canChange: false,
});

export function useAccess(): Access {
  return useContext(AccessContext);
}
