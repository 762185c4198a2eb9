"""Have a real Kubernetes API server admit the manifests: python -m tools.try_manifests

It needs etcd, kube-apiserver, kubectl and openssl on the PATH. conda-forge has them, as etcd,
kubernetes-server and kubernetes-client. The server listens on loopback, and no pod is run.
"""

import json
import secrets
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.stack import ROOT, eventually, free_port, running

# Each folder, with the Pod Security Standard that its pods must meet.
_STANDARDS = {"kubernetes": "restricted", "sandboxes": "privileged"}


def start_server(folder, parts):
    """Returns a function that runs kubectl against the server."""
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True)
    etcd = f"etcd --listen-client-urls={store} --advertise-client-urls={store}"
    etcd += f" --listen-peer-urls={peer} --unsafe-no-fsync"
    server = f"kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}"
    server += " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=."
    server += " --token-auth-file=tokens --service-cluster-ip-range=10.0.0.0/24"
    server += " --service-account-issuer=paribus --service-account-key-file=key"
    server += " --service-account-signing-key-file=key"
    log = parts.enter_context((folder / "log").open("w"))
    for command in (etcd, server):
        parts.enter_context(running(command.split(), cwd=folder, stdout=log, stderr=log))

    def kubectl(*words, given=None, check=True):
        options = [
            f"--server=https://127.0.0.1:{port}",
            f"--token={token}",
            "--kubeconfig=/dev/null",
        ]
        options += [f"--certificate-authority={folder}/apiserver.crt", f"--cache-dir={folder}"]
        ran = subprocess.run(
            ["kubectl", *options, *words], input=given, capture_output=True, text=True
        )
        assert not (check and ran.returncode), ran.stderr
        return ran.stdout

    eventually(lambda: kubectl("get", "--raw=/readyz", check=False) == "ok", 300)
    return kubectl


def admit(kubectl, name, standard):
    kubectl("create", "namespace", name)
    kubectl("label", "namespace", name, f"pod-security.kubernetes.io/enforce={standard}")
    within = f"--namespace={name}"
    kubectl("create", "serviceaccount", "default", within)
    applied = kubectl("apply", within, "--validate=strict", "-k", str(ROOT / "deploy" / name))
    # No controller runs, and some checks are made only on the pods that one would create.
    owners = json.loads(kubectl("get", "deployments,statefulsets", within, "-o", "json"))["items"]
    for owner in owners:
        pod = owner["spec"]["template"] | {"apiVersion": "v1", "kind": "Pod"}
        pod["metadata"]["name"] = owner["metadata"]["name"]
        for claim in owner["spec"].get("volumeClaimTemplates", ()):
            claimed = claim["metadata"]["name"]
            volume = {"name": claimed, "persistentVolumeClaim": {"claimName": claimed}}
            pod["spec"].setdefault("volumes", []).append(volume)
        kubectl("create", within, "-f", "-", given=json.dumps(pod))
    print(f"deploy/{name}: {len(applied.splitlines())} objects and {len(owners)} {standard} pods")


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as parts:
        kubectl = start_server(Path(folder), parts)
        version = json.loads(kubectl("get", "--raw=/version"))["gitVersion"]
        print(f"Kubernetes {version} admits")
        for name, standard in _STANDARDS.items():
            admit(kubectl, name, standard)


if __name__ == "__main__":
    main()
