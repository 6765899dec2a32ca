"""Running the command line in this process and in another."""

import os
import subprocess
import sys

from typer.testing import CliRunner

from triloop.cli.commands import app


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def start(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "triloop", *map(str, arguments)],
        env=os.environ | {key: str(value) for key, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
