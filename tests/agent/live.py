"""`treadle serve` and agents as real processes on loopback."""

import os
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psutil

from benchmarks.installation import kill
from benchmarks.servers import free_port, wait_until
from tests.servers import Installed, serving

SHARED = "--shared-account" if os.geteuid() else "--allow-root"


class LiveCluster:
    def __init__(self, folder, agent_options=SHARED, cores=2, **env):
        self.agent_options, self.cores = agent_options, cores
        self.folder, self.port, self.agents = folder, free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        self.installation = Installed(folder / "server", TREADLE_SERVER=self.url, **env)
        self.serving = ExitStack()
        self.agent_token = self.installation.token("robot")

    def start_server(self):
        self.http = self.serving.enter_context(serving(self.installation, port=self.port))
        self.installation.env["TREADLE_TOKEN"] = self.http.token

    def kill_server(self):
        self.http.server.crash()
        self.serving.close()

    def start_agent(self, name):
        env = self.installation.env | {
            "TREADLE_HOME": str(self.folder / name),
            "TREADLE_TOKEN": self.agent_token,
        }
        options = f"--name {name} --cpu {self.cores} --memory 1Gi --gpu 0 --stop-on-exit {self.agent_options}"
        with open(self.folder / f"{name}.log", "a") as log:
            self.agents[name] = subprocess.Popen(
                [*self.installation.command, "agent", *options.split()], env=env, stderr=log
            )

    def kill_agent(self, name):
        agent = self.agents.pop(name)
        agent.kill()
        agent.wait()

    def get(self, path, **query):
        return self.http.get(f"/api/v1/{path}", params=query).raise_for_status().json()

    def post(self, path, body=None):
        return self.http.post(f"/api/v1/{path}", json=body).raise_for_status().json()

    def states(self):
        return {node["name"]: node["state"] for node in self.get("nodes/")["results"]}

    def submit(self, name, command, queue=None, **request):
        request = {"command": command, "resources": {"cpu": 1}} | request
        return self.post("applications/", {"name": name, "queue": queue, "requests": [request]})["id"]

    def containers(self, application):
        return self.get("containers/", application_id=application)["results"]

    def ended(self, application):
        """Its containers, once it has finished and none is live."""
        wait_until(lambda: self.get(f"applications/{application}/")["finished_at"])
        wait_until(lambda: all(each["ended_at"] for each in self.containers(application)))
        return self.containers(application)

    def stdout(self, container):
        return self.get(f"containers/{container['id']}/logs/")["stdout"]

    def printing(self, application, count=1):
        """Its containers, once that many have each printed something."""
        wait_until(lambda: sum(bool(self.stdout(each)) for each in self.containers(application)) >= count)
        return self.containers(application)

    def processes(self):
        """Every keeper, and every process of a container."""
        found, agents = [], [agent.pid for agent in self.agents.values()]
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = process.cmdline()
                folder = (
                    words[-1]
                    if "cluster.agent.keeper" in words
                    else process.environ().get("TREADLE_FOLDER", "")
                )
                is_nursery = process.ppid() in agents
                found += [process] if folder.startswith(f"{self.folder}/") and not is_nursery else []
        return found


@contextmanager
def live_cluster(folder, names, **options):
    cluster = LiveCluster(folder, **options)
    with cluster.serving:
        try:
            cluster.start_server()
            for name in names:
                cluster.start_agent(name)
            wait_until(lambda: len(cluster.states()) == len(names))
            yield cluster
        finally:
            for agent in cluster.agents.values():
                agent.terminate()
            for agent in cluster.agents.values():
                agent.wait(60)
            kill(cluster.processes())
    logs = [log.read_text() for log in folder.rglob("*.log") if log.is_file()]
    crashes = [log[log.index("Traceback") :][:8000] for log in logs if "Traceback" in log]
    assert not crashes, crashes[0]
