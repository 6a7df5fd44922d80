import { collecting, readJUnitFiles } from "./junit.ts";
import type { Runner } from "./runner.ts";

/** PHP runs this before each script. A PHPUnit that a test starts is not the check's. */
const PREPEND = String.raw`<?php
if (preg_match('~(^|/)(phpunit|simple-phpunit|pest)(\.phar)?$~', $_SERVER['argv'][0] ?? '') && !getenv('TERRA_IN_PHPUNIT')) {
    putenv('TERRA_IN_PHPUNIT=1');
    if (!preg_grep('~^--log-junit~', $_SERVER['argv'])) {
        array_splice($_SERVER['argv'], 1, 0, ['--log-junit=' . dirname(__DIR__) . '/reports/phpunit-' . getmypid()]);
        $argv = $_SERVER['argv'];
        $argc = $_SERVER['argc'] = count($argv);
    }
}
`;

const ownReports = (lines: readonly string[]) =>
  lines.flatMap((line) => /--log-junit[= ](\S+)/.exec(line)?.[1] ?? []);

export const phpunit: Runner = {
  name: "PHPUnit",
  command: /(^|[ /])(phpunit|pest)(\.phar)?( |$)/,
  files: {
    "php/prepend.php": PREPEND,
    "php/terra.ini": 'auto_prepend_file="${TERRA_PHP}/prepend.php"\n',
  },
  // An empty entry stands for the folder that PHP reads by itself.
  before: () =>
    'if command -v php >/dev/null; then export TERRA_PHP="$terra/php" PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR:$terra/php"; fi',
  after: (lines) => collecting("phpunit-own", ownReports(lines)),
  read: ({ reports }) => readJUnitFiles(reports("phpunit-")),
};
