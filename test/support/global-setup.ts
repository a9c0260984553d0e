// Serves the workshop to the test workers. It costs nothing until a test asks for something.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { openWorkshop, type Part } from "./workshop.ts";

export default async function setUp() {
  const workshop = await openWorkshop();
  const server = createServer((request, response) => {
    const [, kind, ...parts] = request.url!.split("/");
    response.setHeader("connection", "close");
    (kind === "storage" ? workshop.storage() : workshop.build(parts as Part[])).then(
      (answer) => response.end(answer),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.env.TEST_WORKSHOP_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return async () => {
    server.close();
    await workshop.close();
  };
}
