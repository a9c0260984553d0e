import type { VNode } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { session, signOut } from "./api/session.ts";
import { Empty, PageHeader } from "./components/page.tsx";
import { links, type Route, routeOf } from "./model/routes.ts";
import { address } from "./navigation.ts";
import { Overview } from "./views/overview.tsx";
import { PlanView } from "./views/plan.tsx";
import { ResourceView } from "./views/resource.tsx";
import { RunView } from "./views/run.tsx";
import { SignIn } from "./views/sign-in.tsx";
import { StackView } from "./views/stack.tsx";

function DeadEnd({ title, detail }: { title: string; detail: string }): VNode {
  return (
    <>
      <PageHeader title={title} trail={[]} />
      <div class="card">
        <Empty icon="unsure" title={detail}>
          <a href={links.overview}>Go to the stacks</a>
        </Empty>
      </div>
    </>
  );
}

function View({ route }: { route: Route }): VNode {
  const error: unknown = useErrorBoundary()[0];
  if (error) return <DeadEnd title="This page could not be shown" detail="Trimtab may have been updated. Reload it." />;
  switch (route.view) {
    case "overview":
      return <Overview />;
    case "stack":
      return <StackView stack={route.stack} tab={route.tab} />;
    case "resource":
      return <ResourceView stack={route.stack} resourceKey={route.key} />;
    case "run":
      return <RunView id={route.id} />;
    case "plan":
      return <PlanView id={route.id} />;
    case "missing":
      return <DeadEnd title="No such page" detail="The link may have been cut short." />;
  }
}

function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** Starts a page as a browser would: at the top, with the keyboard at its beginning. */
function Page({ route }: { route: Route }): VNode {
  useLayoutEffect(() => {
    scrollTo(0, 0);
    focusMain();
  }, []);
  return <View route={route} />;
}

export function App(): VNode {
  const current = session.value;
  if (current.kind === "refused") return <SignIn {...current} />;
  const route = routeOf(address.value);
  // A page's data goes with the page, and with the key that loaded it. A stack's tabs share theirs.
  const pageKey = JSON.stringify([{ ...route, tab: undefined }, current.key]);
  return (
    <>
      <header class="top">
        <a class="brand" href={links.overview}>
          <img src="/dashboard/icon.svg" alt="" width={22} height={22} />
          Trimtab
        </a>
        <span class="muted host">{location.host}</span>
        {current.key === undefined ? (
          <a class="button quiet" href="/.auth/logout">
            Sign out
          </a>
        ) : (
          <button type="button" class="quiet" onClick={signOut}>
            Sign out
          </button>
        )}
      </header>
      <main tabIndex={-1}>
        <Page key={pageKey} route={route} />
      </main>
    </>
  );
}
