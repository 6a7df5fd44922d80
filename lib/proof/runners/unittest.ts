import { readOwnReports, type Runner, standIn } from "./runner.ts";

/**
 * unittest has no reporter to name, so Python loads this as it starts. It imports nothing until
 * unittest is imported.
 */
const SITE_CUSTOMIZE = String.raw`
import os, sys

HERE = os.path.dirname(os.path.abspath(__file__))
os.environ["TERRA_PYTHON_PID"] = str(os.getpid())

def summary(started, result):
    statuses = dict.fromkeys(started, "passed")
    unloaded = []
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
            statuses[getattr(test, "test_case", test).id()] = "failed"
    return {"tests": [{"name": name, "status": status} for name, status in statuses.items()], "unloaded": unloaded}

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
        descriptor, path = tempfile.mkstemp(prefix="unittest-", dir=os.path.join(HERE, "..", "reports"))
        os.close(descriptor)
        os.environ["TERRA_IN_UNITTEST"] = "1"
        try:
            result = run(self, suite)
        finally:
            os.environ.pop("TERRA_IN_UNITTEST", None)
        with open(path, "w") as report:
            json.dump(summary(started, result), report)
        return result

    runner.run = run_and_report

class Finder:
    def find_spec(self, name, path, target=None):
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (load(module), watch(module.TextTestRunner))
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
const KEEP_ON_PATH = `[[ $PYTHONPATH == *"$terra/python"* ]] || ${ADD_TO_PATH}\nexec "$real" "$@"`;

export const unittest: Runner = {
  name: "unittest",
  command: /-m unittest\b/,
  files: {
    "python/sitecustomize.py": SITE_CUSTOMIZE,
    ...standIn("python", KEEP_ON_PATH),
    ...standIn("python3", KEEP_ON_PATH),
  },
  before: () => ADD_TO_PATH,
  read: ({ reports }) => readOwnReports(reports("unittest-")),
};
