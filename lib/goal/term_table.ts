/** Ways of saying one thing, and the name that the spec gives it. */
const CONCEPTS: [RegExp, string][] = [
  [
    /\b(log ?in|sign[- ]?in|auth\w*) (bug|error|issue|problem|fail\w*)|can(no|')t (log|sign) in|登录(失败|错误|问题|不了)/i,
    "authentication_failure",
  ],
  [/\bmemory leaks?|leaks? memory|内存泄[漏露]/i, "memory_leak"],
  [/\brace condition|data race|deadlock|竞态|死锁/i, "concurrency_fault"],
  [/\bflaky|不稳定的测试/i, "flaky_test"],
  [
    /\b(failing|broken|red) tests?|tests? (are |is )?(fail\w*|broken)|测试(失败|不通过)|失败的测试/i,
    "test_failure",
  ],
  [/\bnull pointer|\bNPE\b|undefined is not|空指针/i, "null_dereference"],
  [/\boff[- ]by[- ]one|越界/i, "boundary_error"],
  [/\btype errors?|类型错误/i, "type_error"],
  [/\bcrash\w*|segfault|崩溃/i, "crash"],
  [/\bslow|latency|性能|太慢/i, "performance_problem"],
];

const INTENTS: [RegExp, string][] = [
  [/\b(add|write|more) (\w+ )?tests?\b|coverage|(添加|补充|编写|写).{0,8}测试/i, "test"],
  [
    /\b(fix|repair|debug|resolve|correct|bug|broken|fail\w*|crash\w*|(tests?|check) pass)\b|修复|修正|解决|报错|通过/i,
    "fix",
  ],
  [/\b(refactor|rename|extract|simplify|clean|move|split|migrate)\b|重构|重命名|拆分/i, "refactor"],
  [/\b(optimi[sz]e|speed up|faster)\b|优化|加速/i, "optimise"],
  [/\b(document|docs?|readme|comments?)\b|文档|注释/i, "document"],
  [/\b(remove|delete|drop)\b|删除|移除/i, "remove"],
  [/\b(add|create|implement|support|write|build|new)\b|添加|新增|实现|创建|支持/i, "feature"],
];

/** The second pass: built-in concepts, and the meanings of the project's own terms. */
export function applyTerms(
  words: string,
  own: Record<string, string>,
): { intent: string; meanings: string[] } {
  const concept = CONCEPTS.find(([pattern]) => pattern.test(words))?.[1];
  // What is asked for comes first; a later "fails" or "move" mostly describes the behaviour.
  const opening = words.trim().split(/(?<=[.!?])\s|[。\n]/)[0] ?? "";
  const verbs = INTENTS.map(([pattern, name]) => ({ name, at: opening.search(pattern) })).filter((
    { at },
  ) => at >= 0);
  const intent = verbs.sort((a, b) => a.at - b.at)[0]?.name ?? (concept ? "fix" : "change");
  const said = (term: string) =>
    new RegExp(`(?<![a-z])${RegExp.escape(term)}(?![a-z])`, "i").test(words);
  return {
    intent: concept ? `${intent}: ${concept}` : intent,
    meanings: Object.entries(own).filter(([term]) => said(term)).map(([, meaning]) => meaning),
  };
}
