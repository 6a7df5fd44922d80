/** What is kept of each end of a long output. The rest of the limit is for notes. */
export const EDGE = 7_400;
/** Taken from the head's share. */
const ROOM_FOR_CAUSES = 5_000;
const [LINES_BEFORE, LINES_AFTER] = [2, 8];
const LONGEST_CAUSE_LINE = 300;
const BRIEF = 400;

const CAUSE = new RegExp(
  [
    String
      .raw`\b(FAIL(ED|URE)?|ERROR|FATAL)\b|\b([Ee]rror|[Ff]atal)(\[\w+\]| \w+\d)?:|\w(Error|Exception)(:| \[|$)`,
    String
      .raw`^panic:|panicked at|^Traceback|^\s*not ok\b|^E {2,}|[✗✖●]|undefined reference|Segmentation fault`,
  ].join("|"),
);
/** A passing test may have any of those words in its name. */
const PASSED = /\bPASS(ED)?\b|[✓✔]|^\s*ok\b|\.\.\. ok$/;

/**
 * The first lines that tell of a failure, with those around them. A complaint that is repeated
 * counts once.
 */
function causesIn(text: string, room: number): string {
  const lines = text.split("\n");
  const told = new Set<string>();
  const kept: string[] = [];
  let keptUpTo = 0;
  for (const [at, whole] of lines.entries()) {
    const line = whole.slice(0, LONGEST_CAUSE_LINE);
    if (!CAUSE.test(line) || PASSED.test(line)) continue;
    const complaint = line.replace(/\d+/g, "");
    if (told.has(complaint)) continue;
    told.add(complaint);
    const from = Math.max(keptUpTo, at - LINES_BEFORE);
    const passage = lines.slice(from, at + LINES_AFTER + 1).map((one) =>
      one.slice(0, LONGEST_CAUSE_LINE)
    );
    if (from > keptUpTo && kept.length > 0) passage.unshift("[…]");
    room -= Buffer.byteLength(passage.join("\n")) + 1;
    if (room < 0) break;
    kept.push(...passage);
    keptUpTo = at + LINES_AFTER + 1;
  }
  return kept.join("\n").toWellFormed();
}

/** At most `bytes`, in whole lines unless that would lose half. */
function headOf(text: string, bytes: number): string {
  const head = Buffer.from(text.slice(0, bytes)).toString("utf8", 0, bytes);
  return head.lastIndexOf("\n") > head.length / 2 ? head.slice(0, head.lastIndexOf("\n")) : head;
}

function tailOf(text: string, bytes = EDGE): string {
  const tail = Buffer.from(text.slice(-bytes)).subarray(-bytes).toString();
  return tail.indexOf("\n") < tail.length / 2 ? tail.slice(tail.indexOf("\n") + 1) : tail;
}

/** Both ends of a long text, and what went wrong between them. `gap` says where the rest is. */
export function excerpt(text: string, gap: string): string {
  const tail = tailOf(text);
  const shortHead = headOf(text, EDGE - ROOM_FOR_CAUSES);
  const causes = causesIn(text.slice(shortHead.length, -tail.length), ROOM_FOR_CAUSES);
  if (!causes) return [headOf(text, EDGE), gap, tail].join("\n");
  return [shortHead, gap, "[From what was cut:]", causes, "[…]", tail].join("\n");
}

/** The first cause of a failure and the end of the output, for a note. */
export function briefly(text: string): string {
  if (text.length <= 2 * BRIEF) return text;
  const tail = tailOf(text, BRIEF);
  return [causesIn(text.slice(0, -tail.length), 1.5 * BRIEF), "[…]", tail].join("\n").trimStart();
}
