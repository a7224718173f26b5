"""The process that holds the engine and the agent, and cleans up after both.

It has a session of its own, so no Ctrl-C can stop it half way, and it takes the end of its standard
input as the order to clean up, so it does that however perfconform ends.
"""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from perfconform.agent import docker, linux, python_command, serve
from perfconform.common import atomic, scratch
from perfconform.common.errors import HarnessError
from perfconform.targets.docker.connection import ENGINE_ERRORS, connect
from perfconform.targets.docker.containers import Containers


def main(mailbox: Path, log_path: str) -> None:
    linux.adopt_orphans()
    scratch.keep_in_use(mailbox)
    signalled, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    with ExitStack() as undo:
        undo.callback(_remove_if_abandoned, mailbox, os.getppid())
        undo.callback(serve.end_descendants)
        log = undo.enter_context(open(log_path, "ab"))
        try:
            connection = undo.enter_context(connect(log, mailbox))
            about = {"version": connection.api.version()["Version"], "notice": connection.notice}
        except (HarnessError, *ENGINE_ERRORS) as error:
            atomic.write_text(mailbox / docker.ABOUT, json.dumps({"error": str(error)}))
            return
        atomic.write_text(mailbox / docker.ABOUT, json.dumps(about))
        containers = undo.enter_context(closing(Containers(connection.api)))
        listener = undo.enter_context(docker.listen(str(mailbox / docker.SOCKET)))
        command = python_command("serve", str(mailbox), str(mailbox / "stage"))
        agent = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        undo.callback(agent.kill)
        while agent.poll() is None:
            ready = select.select([listener, signalled, sys.stdin], [], [], 1)[0]
            if ready == [listener]:
                _answer(containers, listener.accept()[0])
            elif ready:
                return


def _remove_if_abandoned(mailbox: Path, owner: int) -> None:
    if os.getppid() != owner:
        shutil.rmtree(mailbox, ignore_errors=True)


def _answer(containers: Containers, peer: socket.socket) -> None:
    with suppress(ConnectionError, json.JSONDecodeError), peer, peer.makefile("rb") as lines:
        request, arguments = json.loads(lines.readline())
        try:
            answer = {"value": getattr(containers, request)(**arguments)}
        except (HarnessError, *ENGINE_ERRORS) as error:
            answer = {"error": str(getattr(error, "explanation", None) or error)}
        peer.sendall(json.dumps(answer, default=vars).encode() + b"\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
