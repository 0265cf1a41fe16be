"""Runs a command beside a one-node Slurm of its own, which listens on loopback only.

sudo .venv/bin/python -m scripts.local_slurm build/bin/tosakit conform suite --slurm 4
"""

import contextlib
import ipaddress
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "sinfo", "scancel"]

CONFIGURATION = """\
ClusterName=tosakit
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr={address} CPUs=4
PartitionName=local Nodes=ALL Default=YES State=UP
"""


def obstacle() -> str | None:
    """What this needs and the machine lacks, if anything."""
    if not all(shutil.which(name, path=PATH) for name in PROGRAMS):
        return "Slurm and MUNGE (scripts/setup peers)"
    if os.geteuid() != 0:
        return "root, for slurmd"
    # The daemons listen on the address of the host's name, and on no other.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        return "a host name that resolves to a loopback address"
    return None


def free_ports(address: str) -> list[int]:
    with socket.create_server((address, 0)) as one, socket.create_server((address, 0)) as other:
        return [one.getsockname()[1], other.getsockname()[1]]


@contextlib.contextmanager
def cluster() -> Iterator[dict[str, str]]:
    """Yields the environment in which Slurm's commands reach the cluster."""
    if lacking := obstacle():
        raise RuntimeError(f"this needs {lacking}")
    with tempfile.TemporaryDirectory(prefix="slurm-") as name, contextlib.ExitStack() as daemons:
        folder = Path(name)
        folder.chmod(0o755)
        address = socket.gethostbyname(socket.gethostname())
        settings = CONFIGURATION.format(
            host=socket.gethostname().split(".")[0], address=address, ports=free_ports(address), folder=folder
        )
        (folder / "slurm.conf").write_text(settings)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        environment = {**os.environ, "PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
        log = daemons.enter_context((folder / "log").open("w"))

        def start(*command: str) -> None:
            daemon = daemons.enter_context(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
            daemons.callback(daemon.terminate)

        def output_of(*command: str) -> str:
            return subprocess.run(
                command, env=environment, capture_output=True, text=True, check=False
            ).stdout

        def wait_until(condition: Callable[[], bool]) -> None:
            deadline = time.monotonic() + 60
            while not condition():
                if time.monotonic() > deadline:
                    raise RuntimeError(f"Slurm does not answer:\n{(folder / 'log').read_text()}")
                time.sleep(0.1)

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: output_of("sinfo", "--noheader", "--format=%T").strip() == "idle")
        try:
            yield environment
        finally:
            output_of("scancel", "--user=root")
            wait_until(lambda: not output_of("squeue", "--noheader"))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with cluster() as variables:
        code = subprocess.run(sys.argv[1:], env=variables, check=False).returncode
    sys.exit(code)
