// A module of its own, because a bundler keeps a CommonJS package's named exports only for static imports.
export { HttpsProxyAgent } from "https-proxy-agent";
