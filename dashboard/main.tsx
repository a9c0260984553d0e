import { render } from "preact";
import { App } from "./app.tsx";
import { followAddress } from "./navigation.ts";
import { listenForShortcuts } from "./shortcuts.ts";
import "./styles/index.css";

followAddress();
listenForShortcuts();

const root = document.getElementById("app");
if (root) render(<App />, root);
