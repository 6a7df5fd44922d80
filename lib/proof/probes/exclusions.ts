// What gets no probe, since nobody would write a test for it.
import type { Language } from "./languages.ts";
import { outsideBrackets, type Statement, statementsOf } from "./statements.ts";

const OTHER_FOLDER =
  /(^|\/)(docs?|examples?|samples?|demos?|bench(es|marks?)?|fuzz|vendor|third[_-]party|generated|__generated__|migrations|\.[\w-]+)\//;
/** Below this, the names of folders are those of a package, such as `com/example`. */
const PACKAGE_ROOT = /\/(java|kotlin|scala|groovy)\/.*/;
const OTHER_FILE =
  /(^|\/)(setup\.py|noxfile\.py|build\.rs|bench(marks?)?\.\w+|[Gg](runt|ulp)file\.\w+|\.[^/]*)$|\.(config|conf|d|min|pb|gen|generated|gradle)\.\w+$|_(pb2|pb2_grpc|gen|generated)\.\w+$|_windows\.go$/;
/** With a function in it, such a file works with versions, and does not only state one. */
const VERSION_FILE = /(^|\/)_?version\.\w+$/;
const GENERATED_MARK =
  /^\W*(@generated|.*\bDO NOT EDIT\b|(this (file|code) (is|was|has been) )?(auto-?|automatically )generated\b|(code )?generated (by|from|with)\b)/im;
const LONGEST_WRITTEN_LINE = 2000;

/** Docs, examples, the settings of tools, and what a program or another project wrote. */
export function isExcludedFile(path: string, text: string, language: Language): boolean {
  return OTHER_FOLDER.test(path.replace(PACKAGE_ROOT, "/")) || OTHER_FILE.test(path) ||
    (VERSION_FILE.test(path) && !statementsOf(text, language).some(isFunctionHead)) ||
    GENERATED_MARK.test(text.slice(0, 1000)) ||
    text.split("\n").some(({ length }) => length > LONGEST_WRITTEN_LINE);
}

const MODIFIERS = String
  .raw`(?:(?:export|default|declare|pub(?:\([^)]*\))?|public|private|protected|internal|static|final|abstract|sealed|override|async|unsafe|extern|inline|const|data|readonly)\s+)*`;
const startingWith = (pattern: RegExp) => new RegExp(`^${MODIFIERS}(?:${pattern.source})`);

const IMPORT = startingWith(
  /(?:import|require|require_relative|require_once)\b(?!\s*[.=])|(?:package|use|using|include|extend|crate) +[^\s=(]|from \S+ import\b|export (?:type )?[{*]|mod \w+;|(?:(?:const|let|var|local) )?[^=(]*= require\b|(?:module\.)?exports(?:\.\w+)? = (?:\{[\w\s,:]*\}|\w+);?$|<\?php|declare\(/,
);
/** All that is nested in one of these is a declaration too. */
const TYPE = startingWith(
  /(?:type|typedef|interface|struct|union|enum) +[\w{(]|if (?:\w+\.)?TYPE_CHECKING\b|if __name__ ==/,
);
const CONTAINER = startingWith(/(?:class|trait|impl|mod|module|namespace|object|record)[ <]/);
const FUNCTION = startingWith(/(?:defp?|fn|func|fun|sub|(?:local )?function\*?|macro_rules!)[ (]/);
/** A method, or a function of C: names and types, and then parameters. */
const SIGNATURE =
  /^(?!(?:if|else|elif|elsif|elseif|unless|until|for|foreach|while|switch|match|when|case|catch|except|try|with|return|throw|raise|await|yield|new|do|go|defer|synchronized)\b)[\w<>[\],?*&:#~\s]+\([^]*\)[^=()]*\{$/;
const PROTOTYPE =
  /^(?!(?:return|throw|await|yield|new|else|delete|echo)\b)[\w<>[\],]+(?:[ *]+[\w<>[\],]+)+\([^=]*\)[\w ,]*;$/;
const MARKING =
  /^(?:#|@[\w.]+(?:\([^]*\))?$|(?:attr_\w+|private_\w+|private|protected|public|module_function|alias\w*|global|nonlocal)(?: +[:\w, ]+)?:?$|__\w+__\b[^(]*=|(?:const |var )?(?:VERSION|[vV]ersion) = "|.*\bserialVersionUID\b)/;
/** A name with its type, and no value. */
const BARE_NAME = startingWith(
  /(?:var|let) [^=]*$|(?!else|try|finally|default)[\w$]+[?!]?: [^=]*$|(?!return|throw|break|continue|goto|delete|yield|await|echo|raise|del)[\w<>[\],.?]+[ *]+[\w$[\], *]+;$/,
);
const DOES_NOTHING = /^(?:[rbuf]?"_*";?|pass|\.\.\.|end|[\s)\]};,]*)$/;

const LOGGING =
  /^(?:[\w$]+(?:\(\))?(?:\.|->|::))*[$@_]*(?:(?:log(?:ger|ging)?|slog|klog|glog|tracing|console)(?:\.|->|::)(?!(?:push|append|add|clear)\b)\w+|(?:debug|trace|info|warn|error|log|dbg|eprintln|eprint)!|(?:debug|dlog|syslog|error_log|logf?|log_(?:debug|info|warn\w*|error))\s*\(|System\.err\.|fprintf\(stderr|printStackTrace)/i;
const ASSERTION =
  /^(?:(?:debug_|static_)?assert\w*!?[ (]|(?:\S+ => )?unreachable!|raise NotImplementedError)/;
/** Go's way to pass an error on, which other languages do unasked. */
const PASSES_ERROR_ON = /^if (?:[^]*; )?err != nil \{$/;
/** No check that Terra runs compiles it. */
const FOR_WINDOWS = /^#\[cfg\(windows\)\]$/;
const NOT_COVERED = /pragma: no ?cover|(?:istanbul|c8|v8) ignore|:nocov:|LCOV_EXCL/;

export const isFunctionHead = ({ code, body }: Statement): boolean =>
  FUNCTION.test(code) || (body.length > 0 && SIGNATURE.test(code));

export const isContainer = ({ code }: Statement): boolean => CONTAINER.test(code);

/** A function on one line has its code in the same statement. */
const hasCodeInline = ({ code, body }: Statement) =>
  body.length === 0 && /\)[^{]*\{.*\w.*\}$|\): +return\b/.test(code);

function isDeclaration(statement: Statement): boolean {
  const { code } = statement;
  return isContainer(statement) || (isFunctionHead(statement) && !hasCodeInline(statement)) ||
    [IMPORT, TYPE, PROTOTYPE, MARKING, BARE_NAME].some((pattern) => pattern.test(code));
}

const isAside = ({ code }: Statement) => LOGGING.test(code) || ASSERTION.test(code);

/** A branch that only logs. */
function leadsOnlyAside({ code, body, next }: Statement): boolean {
  const inline = /^if \(_*\) (.+)/.exec(outsideBrackets(code));
  if (inline && body.length === 0) {
    return LOGGING.test(code.slice(-(inline[1] ?? "").length).replace(/^\{\s*/, ""));
  }
  return body.length > 0 && body.every(isAside) && !/^(\} *)?el(se|if|sif)/.test(next?.code ?? "");
}

function excludesItsBody(statement: Statement, text: string): boolean {
  const { code, start, end, body, previous } = statement;
  const lineEnd = text.indexOf("\n", end);
  const passesErrorOn = PASSES_ERROR_ON.test(code) && body.length === 1 &&
    /^return\b.*\berr\b/.test(body[0]?.code ?? "");
  // An enum of Java has methods.
  const isType = TYPE.test(code) && !body.some(isFunctionHead);
  return isType || passesErrorOn || FOR_WINDOWS.test(previous?.code ?? "") ||
    NOT_COVERED.test(text.slice(start, lineEnd < 0 ? undefined : lineEnd));
}

/** Declarations, imports, logging, assertions, and what the project marks as not to be covered. */
export function isInert(statement: Statement, text: string): boolean {
  for (let outer: Statement | undefined = statement; outer; outer = outer.parent) {
    if (excludesItsBody(outer, text)) return true;
  }
  return DOES_NOTHING.test(statement.code) || isDeclaration(statement) || isAside(statement) ||
    leadsOnlyAside(statement);
}
