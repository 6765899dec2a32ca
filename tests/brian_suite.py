"""Brian2's own tests of a standalone device, on ours. They need a process of their own."""

import sys

import brian2

import triloop.device  # noqa: F401 - registers the device

LEAST_PASSED = 200
"""A refusal counts as a skip, so that no failure alone would say little."""
passed = []


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed:
        passed.append(report.nodeid)


if __name__ == "__main__":
    succeeded = brian2.test(
        [],
        test_codegen_independent=False,
        test_standalone="triloop",
        fail_for_not_implemented=False,
        additional_args=["-p", "__main__", "-rs", "--disable-warnings", "--show-capture=no"],
    )
    print(f"{len(passed)} of Brian2's tests passed.")
    sys.exit(not succeeded or len(passed) < LEAST_PASSED)
