"""Build the image, and run its gateway and worker through a report: python -m tools.try_image

It needs root, buildah, bubblewrap and redis-server, and no container engine. The parts run on the
image's files, read-only, as the image's user. With --stand-in, mmdebstrap makes the base image, for
a machine that reaches Debian's packages but no registry of images.
"""

import argparse
import json
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from examples.diabetes import write_files
from support.stack import ROOT, Api, eventually, free_port, redis_server, running

_PACKAGES = "python3,python3-venv,python-is-python3,ca-certificates,passwd,tzdata"
_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def buildah(*words):
    command = ["buildah", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@contextmanager
def mounted(image):
    container = buildah("from", "--pull-never", image)
    try:
        yield container, Path(buildah("mount", container))
    finally:
        buildah("rm", container)


def make_stand_in():
    with mounted("scratch") as (container, root):
        options = ["--variant=apt", f"--include={_PACKAGES}", "--skip=check/empty", "--quiet"]
        subprocess.run(["mmdebstrap", *options, "bookworm", root], check=True)
        # This machine's certificates, in case its packages come through a proxy.
        trusted = Path(ssl.get_default_verify_paths().cafile or _BUNDLE)
        (root / _BUNDLE[1:]).write_bytes(trusted.read_bytes())
        variables = [f"--env={name}={_BUNDLE}" for name in ("SSL_CERT_FILE", "PIP_CERT")]
        buildah("config", *variables, "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
        buildah("commit", "--quiet", container, "paribus-base")
    return ["--pull-never", "--build-arg=BASE=localhost/paribus-base"]


def contained(root, config, data, redis_url, arguments, hidden=()):
    """The command that runs the image as a container engine would, on this machine's loopback."""
    user, group = config["User"].split(":")
    data.mkdir(exist_ok=True)
    subprocess.run(["chown", config["User"], data], check=True)
    command = ["bwrap", "--ro-bind", root, "/", "--dev", "/dev", "--proc", "/proc", "--clearenv"]
    command += ["--unshare-pid", "--die-with-parent", "--bind", data, "/data", "--chdir", "/"]
    for folder in ("/tmp", "/dev/shm", *hidden):
        command += ["--perms", "1777", "--tmpfs", folder]
    for variable in [*config["Env"], f"PARIBUS_REDIS_URL={redis_url}"]:
        command += ["--setenv", *variable.split("=", 1)]
    command += ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"]
    return list(map(str, [*command, *config["Entrypoint"], *arguments]))


def cpu_seconds_until_alive(process, data):
    eventually((data / "worker-alive").exists, 900)
    family = psutil.Process(process.pid).children(recursive=True)
    return sum(sum(one.cpu_times()[:4]) for one in family)


def try_out(root, config, folder):
    worker, port = ["worker", "--workers", "1"], free_port()
    with redis_server() as (url, _):
        cold = contained(root, config, folder / "cold", url, worker, ["/opt/paribus/kernels"])
        with running(cold) as process:
            compiling = cpu_seconds_until_alive(process, folder / "cold")
    with redis_server() as (url, _), ExitStack() as parts:
        data = folder / "data"
        process = parts.enter_context(running(contained(root, config, data, url, worker)))
        ready = cpu_seconds_until_alive(process, data)
        gateway = contained(root, config, data, url, ["gateway", "--port", port])
        parts.enter_context(running(gateway))
        api = parts.enter_context(Api(base_url=f"http://127.0.0.1:{port}", timeout=300))
        eventually(lambda: api.status("/readyz") == 200, 300)
        model, table = (file.read_bytes() for file in write_files(folder))
        ids = api.created("/v1/models", model)["id"], api.created("/v1/datasets", table)["id"]
        job = api.start(*ids, "report", "progression")
        eventually(lambda: api.job(job)["finished_at"], 300)
        print("The report says:", api.result(job)["findings"][0]["message"])
        for path in ("report", "plot?format=png"):
            size = len(api.get(f"/v1/jobs/{job}/{path}").raise_for_status().content)
            print(f"/{path} has {size:,} bytes")
    print(
        f"A worker is ready after {ready:.1f} CPU seconds, or {compiling:.1f} if it must compile."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stand-in", action="store_true", help="make the base with mmdebstrap")
    parser.add_argument("--built", action="store_true", help="use the image of an earlier run")
    options = parser.parse_args()
    if not options.built:
        base = make_stand_in() if options.stand_in else []
        file = ROOT / "deploy/Dockerfile"
        buildah("build", "--isolation=chroot", *base, "-f", file, "-t", "paribus", ROOT)
    config = json.loads(buildah("inspect", "--type=image", "paribus"))["OCIv1"]["config"]
    with mounted("paribus") as (_, root), tempfile.TemporaryDirectory() as folder:
        size = subprocess.run(["du", "-sb", root], capture_output=True, text=True).stdout.split()[0]
        print(f"The image holds {int(size) / 1e9:.2f} GB.")
        try_out(root, config, Path(folder))


if __name__ == "__main__":
    main()
