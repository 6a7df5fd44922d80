"""A pytest plugin. For each branch of the files in ONLY_TESTS_FILES that just one test function
takes, it writes that test and the branch's lines to ONLY_TESTS_REPORT."""
import ast
import collections
import json
import os
import sys

import pytest

FILES = {os.path.realpath(path): path for path in json.loads(os.environ["ONLY_TESTS_FILES"])}
tests_at = collections.defaultdict(set)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    test = item.nodeid.split("[")[0]

    def trace(frame, event, _):
        if frame.f_code.co_filename not in FILES:
            return None
        if event == "line":
            tests_at[frame.f_code.co_filename, frame.f_lineno].add(test)
        return trace

    sys.settrace(trace)
    yield
    sys.settrace(None)


def branches_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, (ast.If, ast.ExceptHandler)):
            yield node.lineno, node.body
        if isinstance(node, ast.If) and node.orelse and not isinstance(node.orelse[0], ast.If):
            yield node.lineno, node.orelse


def pytest_sessionfinish():
    found = []
    for real, path in FILES.items():
        with open(real) as source:
            for head, body in branches_in(source.read()):
                tests = tests_at[real, body[0].lineno]
                if len(tests) == 1:
                    lines = {"head": head, "first": body[0].lineno, "last": body[-1].end_lineno}
                    found.append({"path": path, "test": min(tests), **lines})
    with open(os.environ["ONLY_TESTS_REPORT"], "w") as report:
        json.dump(found, report)
