// Real Chromium, kept off the network.
import { type Browser, chromium } from "playwright-core";
import { findProgram } from "./programs.ts";

const FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);

export const launchChromium = (): Promise<Browser> =>
  chromium.launch({ executablePath: findProgram("chromium"), args: FLAGS });
