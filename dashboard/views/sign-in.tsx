import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { signIn } from "../api/session.ts";
import { Notice, useTitle } from "../components/page.tsx";
import { rememberAddress } from "../navigation.ts";

export function SignIn({ keyRejected, offersEntra }: { keyRejected: boolean; offersEntra: boolean }): VNode {
  const field = useRef<HTMLInputElement>(null);
  useTitle("Sign in");
  useLayoutEffect(() => field.current?.focus(), []);
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(field.current?.value.trim() ?? "");
        }}
      >
        <img src="/dashboard/icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Trimtab</h1>
        {offersEntra && (
          <>
            <a class="button primary" href="/.auth/login/aad?post_login_redirect_uri=%2F" onClick={rememberAddress}>
              Sign in with Microsoft Entra
            </a>
            <p class="or muted">or</p>
          </>
        )}
        {keyRejected && (
          <Notice tone="bad" role="alert">
            <p>That key was not accepted.</p>
          </Notice>
        )}
        <label>
          Key
          {/* It has no name, so that not even a plain submit could put it in an address. */}
          <input ref={field} type="password" required autocomplete="off" aria-describedby="key-hint" />
        </label>
        <button type="submit" class={offersEntra ? undefined : "primary"}>
          Sign in
        </button>
        <p id="key-hint" class="muted">
          Use <code>TRIMTAB_KEY</code>, or <code>TRIMTAB_PLAN_KEY</code> to look without changing anything. It is kept
          for this tab only.
        </p>
      </form>
    </main>
  );
}
