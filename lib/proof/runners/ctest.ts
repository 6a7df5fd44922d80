import type { TestReport, TestResult } from "../../log/mod.ts";
import { checkTotal, joinReports, NO_TESTS, type Runner } from "./runner.ts";

const RESULT = /^ *\d+\/\d+ Test +#\d+: (.+?) \.{3,} *(?:\*\*\*)?(\S.*?) +[\d.]+ sec$/gm;

function statusOf(word: string): TestResult["status"] {
  if (word === "Passed") return "passed";
  return word === "Skipped" || word === "Not Run (Disabled)" ? "skipped" : "failed";
}

function readRun(text: string): TestReport {
  if (/^No tests were found/m.test(text)) return NO_TESTS;
  const announced = /^ *\d+\/(\d+) Test +#/m.exec(text)?.[1];
  if (!/^\d+% tests passed/m.test(text)) throw new Error("it stopped before its end");
  const tests = [...text.matchAll(RESULT)].map(([, name = "", word = ""]) => ({
    name,
    status: statusOf(word),
  }));
  checkTotal(tests.length, Number(announced));
  return { tests, unloaded: [] };
}

export const ctest: Runner = {
  name: "CTest",
  command: /^\S*ctest\b/,
  read: ({ output }) => joinReports(output.split(/^Test project \/.*\n/m).slice(1).map(readRun)),
};
