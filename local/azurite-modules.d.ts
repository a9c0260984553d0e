// Azurite ships no types. Its modules are CommonJS, so each class is the `default` member of the default import.
declare module "azurite/dist/src/*Configuration.js" {
  const exported: { default: new () => object };
  export default exported;
}

declare module "azurite/dist/src/*Server.js" {
  const exported: { default: new (configuration: object) => unknown };
  export default exported;
}
