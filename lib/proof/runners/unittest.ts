import { readOwnReports, type Runner, standIn } from "./runner.ts";

/**
 * unittest has no reporter to name, so Python loads this as it starts. It imports nothing until
 * unittest is imported.
 */
const SITE_CUSTOMIZE = String.raw`
import os, sys

HERE = os.path.dirname(os.path.abspath(__file__))
GOES_ON = os.path.exists(os.path.join(HERE, "..", "go-on"))
os.environ["TERRA_PYTHON_PID"] = str(os.getpid())

def summary(started, result):
    statuses = dict.fromkeys(started, "passed")
    unloaded = []
    details = {test.id(): {"surprise": True} for test in result.unexpectedSuccesses}
    for test, _ in result.skipped + result.expectedFailures:
        if not hasattr(test, "test_case"):
            statuses[test.id()] = "skipped"
    for test in [test for test, _ in result.failures + result.errors] + list(result.unexpectedSuccesses):
        kind = type(test).__name__
        if kind == "_FailedTest":
            statuses.pop(test.id(), None)
            unloaded.append(test._testMethodName)
        elif kind == "_ErrorHolder":
            unloaded.append(test.id().rstrip(")").split("(")[-1])
        else:
            name = getattr(test, "test_case", test).id()
            statuses[name] = "failed"
            if hasattr(test, "test_case"):
                details.setdefault(name, {}).setdefault("parts", []).append(test.id()[len(name):].strip())
    tests = [dict(details.get(name, {}), name=name, status=status) for name, status in statuses.items()]
    return {"tests": tests, "unloaded": unloaded}

def watch(runner):
    run = runner.run

    def run_and_report(self, suite):
        if "TERRA_IN_UNITTEST" in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return run(self, suite)
        import json, tempfile
        started = []
        make_result = self._makeResult

        def watched_result():
            result = make_result()
            start_test = result.startTest
            result.startTest = lambda test: (started.append(test.id()), start_test(test))[1]
            return result

        self._makeResult = watched_result
        self.failfast = self.failfast and not GOES_ON
        descriptor, path = tempfile.mkstemp(prefix="unittest-", dir=os.path.join(HERE, "..", "reports"))
        os.close(descriptor)
        os.environ["TERRA_IN_UNITTEST"] = "1"
        try:
            result = run(self, suite)
        finally:
            os.environ.pop("TERRA_IN_UNITTEST", None)
        with open(path, "w") as report:
            json.dump(summary(started, result), report)
        if GOES_ON:
            # Django counts these lists, and unittest asks the method, which reads them.
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result

    runner.run = run_and_report

def go_on(main):
    wrap_session = main.wrap_session

    def wrap_and_go_on(config, run):
        if "PYTEST_CURRENT_TEST" in os.environ:
            return wrap_session(config, run)
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        seen = []
        def run_and_look(config, session):
            seen.append(getattr(config.pluginmanager.get_plugin("terminalreporter"), "stats", {}))
            return run(config, session)
        status = wrap_session(config, run_and_look)
        return 0 if status == 1 and any(key in stats for stats in seen for key in ("failed", "error")) else status

    main.wrap_session = wrap_and_go_on


PATCHES = {"unittest.runner": lambda module: watch(module.TextTestRunner)}
if GOES_ON:
    PATCHES["_pytest.main"] = go_on


class Finder:
    def find_spec(self, name, path, target=None):
        if name not in PATCHES:
            return None
        from importlib.machinery import PathFinder
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (load(module), PATCHES[name](module))
        return spec

sys.meta_path.insert(0, Finder())

# Make way for the sitecustomize that this one hides.
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = ours
`;

const ADD_TO_PATH = 'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$terra/python"';
// A check that sets PYTHONPATH for itself would lose the reporter.
const KEEP_ON_PATH =
  `case $PYTHONPATH in *"$terra/python"*) ;; *) ${ADD_TO_PATH} ;; esac\nexec "$real" "$@"`;

export const unittest: Runner = {
  name: "unittest",
  command: /-m (unittest|django test)\b|manage\.py test\b/,
  files: {
    "python/sitecustomize.py": SITE_CUSTOMIZE,
    ...standIn("python", KEEP_ON_PATH),
    ...standIn("python3", KEEP_ON_PATH),
  },
  before: () => ADD_TO_PATH,
  goesOn: true,
  read: ({ reports, root }) => readOwnReports(reports("unittest-"), root),
};
