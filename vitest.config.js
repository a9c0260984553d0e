import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Most tests wait for other processes, so there is room for more workers than cores.
    maxWorkers: 4,
    globalSetup: "test/support/global-setup.ts",
    // Node loads a run's own bundles as they are.
    server: { deps: { external: [/trimtab-test-/] } },
    // Generous on purpose: these only end a test that hangs, also on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
  },
});
