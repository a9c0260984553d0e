import { describe, expect, onTestFinished } from "vitest";
import { button, confirm, expectAccessible, it, pageStatus, shows } from "./browser.ts";
import { liveValue, setting, shop, tamper } from "./stacks.ts";

describe("an operator at the dashboard", () => {
  it("is told how to begin when there are no stacks", async ({ dashboard, page }) => {
    await dashboard.open("");
    await shows(page, /No stacks yet[^]*trimtab init/);
    await expectAccessible(page);
  });

  it("finds trouble first, sees what changed and repairs it in three clicks", async ({
    dashboard,
    deployment,
    page,
  }) => {
    await Promise.all([deployment.apply(shop("calm")), deployment.apply(shop("paged"))]);
    await tamper(deployment, "paged", "Checkout:Timeout", "5");
    await tamper(deployment, "paged", "Region:west", null);
    await deployment.sweep();

    await dashboard.open("");
    await page.reload();
    const first = page.getByRole("row").nth(1);
    await shows(first, /^paged\s+Drifted\s+0\s+2\s+0\s+0\s+4\s+(now|\d+ \w+ ago)/);
    await shows(page, "1 of 2 stacks needs attention");
    await expectAccessible(page);

    await page.getByRole("link", { name: "Review drift" }).click();
    await shows(page.getByRole("article", { name: "timeout" }), /Declared\s+Live\s+value\s+differs\s+30\s+5/);
    await expectAccessible(page);

    await button(page, "Repair all drift").click();
    await shows(page.getByRole("dialog"), "Repair 2 resources in paged?");
    await expectAccessible(page);
    expect(await liveValue(deployment, "paged", "Checkout:Timeout")).toBe("5");

    await button(page.getByRole("dialog"), "Repair").click();
    await shows(pageStatus(page), "Succeeded");
    await shows(page.getByRole("button", { name: "timeout" }), "Repaired");
    expect(await liveValue(deployment, "paged", "Checkout:Timeout")).toBe("30");
    expect(await liveValue(deployment, "paged", "Region:west")).toBe("on");
  });

  it("checks without writing, then inspects and repairs one resource alone", async ({
    dashboard,
    deployment,
    page,
  }) => {
    await deployment.apply({ ...shop("single"), on_drift: "repair" });
    await tamper(deployment, "single", "Checkout:Timeout", "5");
    await tamper(deployment, "single", "Region:north", "off");

    await dashboard.open("#/stacks/single");
    await confirm(page, "Check now", "Check");
    await shows(pageStatus(page), "Drift found");
    expect(await liveValue(deployment, "single", "Checkout:Timeout")).toBe("5");

    await page.getByRole("listitem").filter({ hasText: "Checkout:Timeout" }).getByText("Open resource").click();
    const card = (name: string) => page.getByRole("region", { name });
    await shows(card("Declared and live"), /1 field differs[^]*value\s+differs\s+30\s+5/);
    expect(await card("Declared and live").innerText()).not.toContain("last_modified");
    await page.getByRole("button", { name: "undeclared fields" }).click();
    await shows(card("Declared and live"), /last_modified\s+not set/);
    await shows(card("Outputs"), /key\s+Checkout:Timeout/);
    await shows(card("Locks"), /checkout\s+Not held/);
    await shows(card("History"), /Drift found[^]*value[^]*Create/);
    await expectAccessible(page);

    await confirm(page, "Repair", "Repair");
    await shows(pageStatus(page), "Succeeded");
    expect(await liveValue(deployment, "single", "Checkout:Timeout")).toBe("30");
    expect(await liveValue(deployment, "single", "Region:north")).toBe("off");
  });

  it("traces a change to the request that made it", async ({ dashboard, deployment, page }) => {
    const resource = setting("mailed", "Banner", "hello");
    await deployment.send({ action: "apply", stack: "mailed", key: "banner", request_id: "ticket-41", resource });
    await deployment.request("ticket-41");

    await dashboard.open("#/stacks/mailed/resource?key=banner");
    await page.getByRole("link", { name: "Request ticket-41" }).click();
    await shows(page.getByRole("heading", { level: 1 }), "Request of mailed");
    await page.getByRole("link", { name: "Runs" }).click();
    await shows(page.getByRole("table", { name: "Runs" }), /ticket-41\s+Succeeded\s+1 create/);
    await expectAccessible(page);
  });

  it("watches a run wait, fail in part and go on, without reloading", async ({ dashboard, deployment, page }) => {
    const { simulator } = deployment;
    const role = simulator.fault({ kind: "role", host: "live.azconfig.io", method: "PUT" });
    simulator.fault({ kind: "firewall", host: "walled.azconfig.io" });
    const resources = { slow: setting("live", "Slow", "1"), walled: setting("walled", "Walled", "1") };
    const { id } = await deployment.begin({ stack: "live", resources });

    await dashboard.open(`#/runs/${id}`);
    const step = (key: string) => page.getByRole("listitem").filter({ has: page.getByRole("button", { name: key }) });
    await shows(step("slow"), /Waiting[^]*role/);
    await shows(step("walled"), /Failed[^]*Next step: \w+/);
    await shows(page, "1 of 2 finished");
    await expectAccessible(page);

    role.remove();
    await shows(pageStatus(page), "Failed");
    await shows(step("slow"), "Succeeded");
    expect(await step("slow").getByRole("img").getAttribute("aria-label")).toMatch(/^Check \d.*, Put \d/);
    expect(await button(page, "Cancel run").count()).toBe(0);
  });

  it("cancels a run, but only once that is confirmed", async ({ dashboard, deployment, page }) => {
    deployment.simulator.fault({ kind: "role", host: "halted.azconfig.io", method: "PUT" });
    const resources = {
      first: setting("halted", "First", "1"),
      second: setting("halted", "Second", "2", { depends_on: ["first"] }),
    };
    const { id } = await deployment.begin({ stack: "halted", resources });
    await dashboard.open(`#/runs/${id}`);
    await shows(page, "Waiting");
    const posts: string[] = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));

    await button(page, "Cancel run").click();
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await shows(page.locator(":focus"), /^Cancel run$/);
    expect(posts).toEqual([]);

    await confirm(page, "Cancel run", "Cancel run");
    await shows(pageStatus(page), "Cancelled");
    expect(posts).toHaveLength(1);
    expect(await liveValue(deployment, "halted", "Second")).toBeUndefined();
  });

  it("reviews a saved plan and applies it, giving consent for the data that it loses", async ({
    dashboard,
    deployment,
    page,
  }) => {
    const index = {
      type: "Microsoft.Search/searchServices/indexes@2024-07-01",
      parent_id: "planned.search.windows.net",
      name: "products",
      body: { fields: [{ name: "id", type: "Edm.String", key: true }] },
    };
    await deployment.apply({ stack: "planned", resources: { index, limit: setting("planned", "Limit", "10") } });
    const plan = await deployment.plan({ stack: "planned", resources: { limit: setting("planned", "Limit", "20") } });

    await dashboard.open("#/stacks/planned/plans");
    await page.getByRole("link", { name: plan.id.slice(-8) }).click();
    await shows(page.getByRole("article", { name: "limit" }), /Update[^]*Before\s+After\s+value\s+10\s+20/);
    await shows(page.getByRole("article", { name: "index" }), "Loses data");
    await expectAccessible(page);

    await button(page, "Apply plan").click();
    expect(await button(page, "Apply").isDisabled()).toBe(true);
    await page.getByRole("checkbox").check();
    await button(page, "Apply").click();
    await shows(pageStatus(page), "Succeeded");
    expect(await liveValue(deployment, "planned", "Limit")).toBe("20");
    expect((await deployment.state("planned")).resources.map(({ key }) => key)).toEqual(["limit"]);

    await page.getByRole("link", { name: plan.id.slice(-8) }).click();
    await shows(pageStatus(page), "Applied");
    expect(await button(page, "Apply plan").count()).toBe(0);
  });

  it("sees the steps that go with a change", async ({ dashboard, deployment, page }) => {
    const when_delete_blocked = { error_regex: "in use", update: { value: "" } };
    await deployment.apply({
      stack: "steps",
      resources: { limit: setting("steps", "Limit", "20", { when_delete_blocked }) },
    });
    const plan = await deployment.plan({ stack: "steps" }, { destroy: true });
    await dashboard.open(`#/plans/${plan.id}`);
    await shows(page.getByRole("article", { name: "limit" }), "Steps: update it as when_delete_blocked says");
  });

  it("is told what to do when a plan has gone stale", async ({ dashboard, deployment, page }) => {
    const plan = await deployment.plan({ stack: "stale", resources: { limit: setting("stale", "Limit", "20") } });
    await tamper(deployment, "stale", "Limit", "7");
    await dashboard.open(`#/plans/${plan.id}`);
    await confirm(page, "Apply plan", "Apply");
    await shows(page, /The plan is stale[^]*Next step: \w+/);
    expect(await liveValue(deployment, "stale", "Limit")).toBe("7");
  });

  it("searches, filters and pages a long list by keyboard, and shares the result as a link", async ({
    dashboard,
    deployment,
    page,
  }) => {
    const for_each = Object.fromEntries(Array.from({ length: 104 }, (_, i) => [`k${i}`, i]));
    const base = shop("long");
    const bulk = setting("long", "Bulk:${{ each.key }}", "1", { for_each });
    await deployment.apply({ ...base, resources: { ...base.resources, bulk } });
    await tamper(deployment, "long", "Bulk:k99", "2");
    await deployment.drift("long");

    await dashboard.open("#/stacks/long");
    const rows = page.locator("tbody th");
    await shows(page, "1–100 of 110");
    await shows(rows.first(), 'bulk["k99"]');
    expect(await rows.count()).toBe(100);
    await button(page, "Next").click();
    await shows(page, "101–110 of 110");

    await page.keyboard.press("/");
    await page.keyboard.insertText("BULK k9");
    await expect.poll(() => rows.count()).toBe(11);
    await button(page, "In sync 109").click();
    await expect.poll(() => rows.count()).toBe(10);
    await expectAccessible(page);

    await page.reload();
    await expect.poll(() => rows.count()).toBe(10);
    const second = await rows.nth(1).innerText();
    for (const key of ["/", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await shows(page.getByRole("heading", { level: 1 }), second);

    await page.goBack();
    await page.getByRole("combobox").selectOption({ label: "KeyVault/secrets" });
    await shows(page, "Nothing matches");
  });

  it("follows dependencies in the graph", async ({ dashboard, deployment, page }) => {
    await deployment.apply(shop("linked"));
    await dashboard.open("#/stacks/linked/graph");
    const nodes = page.getByRole("group", { name: "Dependency graph" }).getByRole("link");
    await shows(nodes, /^password[^]*reference[^]*regions[^]*3 × keyValues$/);
    await shows(page, "Left out: 1 unconnected resource.");

    await nodes.filter({ hasText: "regions" }).click();
    await shows(page.getByRole("group", { name: "Depends on" }), "reference");
    await expectAccessible(page);
    await page.getByRole("link", { name: "List 3 instances" }).click();
    await expect.poll(() => page.getByRole("rowheader").count()).toBe(3);
  });

  it("fits every view on a phone", async ({ dashboard, deployment, page }) => {
    const { id } = await deployment.apply(shop("phone"));
    await tamper(deployment, "phone", "Checkout:Timeout", "x".repeat(300));
    await deployment.drift("phone");
    const desktop = page.viewportSize()!;
    onTestFinished(() => page.setViewportSize(desktop));
    await page.setViewportSize({ width: 320, height: 640 });
    await dashboard.open("");
    const views = {
      "#/": "attention",
      "#/stacks/phone": "All types",
      "#/stacks/phone/drift": "xxxx",
      "#/stacks/phone/graph": "Left out",
      "#/stacks/phone/resource?key=timeout": "History",
      [`#/runs/${id}`]: "finished",
    };
    for (const [fragment, text] of Object.entries(views)) {
      await page.goto(`/${fragment}`);
      await shows(page, text);
      const overflowing = await page.evaluate(() =>
        [document.documentElement, ...document.querySelectorAll(".card")]
          .filter((part) => part.scrollWidth > part.clientWidth)
          .map((part) => part.outerHTML.slice(0, 80)),
      );
      expect(overflowing, fragment).toEqual([]);
    }
  });
});
