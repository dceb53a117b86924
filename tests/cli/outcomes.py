"""What the tests ask of a run that has ended."""

import json
import re


def result(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def log(done):
    assert done.returncode == 0, done.stderr
    return re.sub(" +", " ", done.stderr)


def assert_refused(done, *parts):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    for part in parts:
        assert str(part) in done.stderr
