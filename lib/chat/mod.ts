export { Gateway } from "./gateway.ts";
export { Pairing } from "./pairing.ts";
