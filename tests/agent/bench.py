"""A real agent with real processes, and the test in the server's place."""

import os

from benchmarks.servers import wait_until
from cluster.agent import streams
from cluster.agent.accounts import Accounts, own_name
from cluster.agent.job_folders import JobFolders
from cluster.agent.launching import Launcher
from cluster.agent.node import NodeAgent
from cluster.agent.protocol import Assignment, HeartbeatReply, Launch, Machine
from treadle.output import STREAMS

KEY = "1-a"
_FOLDER = "1-1-0-a"


def assignment(command, key=KEY, **launch):
    defaults = {"account": own_name(), "folder": _FOLDER, "output": "job.out", "output_optional": True}
    return Assignment(key=key, launch=Launch(command=command, **defaults | launch))


class Bench:
    def __init__(self, folder):
        self.folder, self.jobs, self.agent = folder / "agent", folder / "jobs", None
        self.job_folder = self.jobs / f"{_FOLDER}-{os.geteuid()}"
        self.restart()

    def restart(self, accounts=None, **launcher):
        if self.agent:
            self.agent.close()
        accounts = accounts or Accounts(shared=True)
        folders = JobFolders(self.jobs, for_others=accounts.looks_up_owners)
        self.agent = NodeAgent(
            "n1", self.folder, Machine(resources={}), Launcher(folders, accounts, **launcher)
        )

    def close(self):
        self.agent.stop_all_and_wait()
        self.agent.close()

    def assign(self, *assignments, grace=0.2):
        sent = self.agent.heartbeat()
        reply = HeartbeatReply(sequence=sent.sequence, interval=1, grace=grace, assignments=list(assignments))
        self.agent.obey(sent, reply)

    def output(self, stream="stdout", key=KEY):
        return streams.read(self.folder / key, stream, 0, 2**22)[1].decode()

    def pids(self):
        """Those that the command printed on its first line."""
        return [int(word) for word in wait_until(lambda: "\n" in self.output() and self.output()).split()]

    def ending(self, key=KEY):
        report = wait_until(self.agent.containers[key].ending)
        return report.status, report.exit_code, report.reason

    def run(self, command, key=KEY, **launch):
        """Whatever ran before is taken to be reported."""
        for container in self.agent.containers.values():
            container.delivered = dict.fromkeys(STREAMS, 2**40)
        self.assign(assignment(command, key, **launch))
        return self.ending(key)
