"""Finds the cluster and logs in, as kubectl does: a kubeconfig with its exec plugins, or the pod."""

from __future__ import annotations

import asyncio
import base64
import json
import os
import ssl
import subprocess
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path

import yaml

from asyncops.names import Json
from asyncops.settings import POD_ACCOUNT, SettingError

TOKEN_FILE_SECONDS = 60


class Login:
    """One cluster and one user. It may be shared between threads."""

    def __init__(self, cluster: Json, user: Json, namespace: str) -> None:
        self.server: str = cluster["server"].rstrip("/")
        self.server_name: str | None = cluster.get("tls-server-name")
        self.proxy: str | None = cluster.get("proxy-url")
        self.namespace = namespace
        self.tls = ssl.create_default_context(cadata=_pem(cluster, "certificate-authority"))
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many clusters' authorities predate it
        if cluster.get("insecure-skip-tls-verify"):
            self.tls.check_hostname = False
            self.tls.verify_mode = ssl.CERT_NONE
        self._present(_pem(user, "client-certificate"), _pem(user, "client-key"))
        self._cluster, self._user = cluster, user
        self._token: str | None = None
        self._expires = 0.0
        self._lock = threading.Lock()

    @classmethod
    def find(cls, context: str | None = None) -> Login:
        named = os.environ.get("KUBECONFIG")
        try:
            if not named and (host := os.environ.get("KUBERNETES_SERVICE_HOST")):
                return cls._of_pod(f"[{host}]" if ":" in host else host)
            files = named.split(os.pathsep) if named else [Path.home() / ".kube" / "config"]
            return cls.read([Path(file) for file in files if file], context)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError) as error:
            cause = "it is not YAML" if isinstance(error, yaml.YAMLError) else repr(error)
            raise SettingError(f"KUBECONFIG: cannot use {named or 'the default'}: {cause}") from None

    @classmethod
    def _of_pod(cls, host: str) -> Login:
        server = f"https://{host}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}"
        cluster = {"server": server, "certificate-authority": POD_ACCOUNT / "ca.crt"}
        return cls(
            cluster, {"tokenFile": POD_ACCOUNT / "token"}, (POD_ACCOUNT / "namespace").read_text().strip()
        )

    @classmethod
    def read(cls, files: list[Path], context: str | None = None) -> Login:
        """Of several files, the first to give a name wins."""
        if not any(file.exists() for file in files):
            raise SettingError(f"KUBECONFIG: there is no file at {os.pathsep.join(map(str, files))}")
        found: dict[tuple[str, str], Json] = {}
        for file in filter(Path.exists, files):
            config = yaml.safe_load(file.read_bytes()) or {}
            context = context or config.get("current-context")
            for section in ("cluster", "user", "context"):
                for entry in config.get(f"{section}s") or ():
                    found.setdefault(
                        (section, entry["name"]), _anchored(entry.get(section) or {}, file.parent)
                    )
        chosen = found.get(("context", context or ""))
        if chosen is None:
            raise SettingError(
                f"KUBECONFIG: there is no context {context!r}"
                if context
                else "KUBECONFIG: no current context"
            )
        user = found.get(("user", chosen.get("user", "")), {})
        return cls(found["cluster", chosen["cluster"]], user, chosen.get("namespace") or "default")

    async def token(self) -> str | None:
        if time.time() >= self._expires:
            await asyncio.to_thread(self._refresh)
        return self._token

    def forget_token(self) -> None:
        self._expires = 0.0

    def _refresh(self) -> None:
        with self._lock:
            if time.time() < self._expires:
                return
            if self._user.get("exec"):
                self._run_plugin(self._user["exec"])
                return
            file = self._user.get("tokenFile")
            self._token = Path(file).read_text().strip() if file else self._user.get("token")
            self._expires = time.time() + TOKEN_FILE_SECONDS

    def _run_plugin(self, plugin: Json) -> None:
        spec: Json = {"interactive": os.isatty(0) and plugin.get("interactiveMode") != "Never"}
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = {
                key: value for key, value in self._cluster.items() if isinstance(value, str | bool)
            }
        request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
        variables = {entry["name"]: entry["value"] for entry in plugin.get("env") or ()}
        try:
            printed = subprocess.check_output(
                [plugin["command"], *(plugin.get("args") or ())],
                env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request)},
                stdin=None if spec["interactive"] else subprocess.DEVNULL,
                timeout=900,
            )
            status = json.loads(printed)["status"]
        except (OSError, subprocess.SubprocessError, ValueError, KeyError) as error:
            raise SettingError(
                f"KUBECONFIG: the login plugin {plugin['command']} failed ({type(error).__name__})"
            ) from None
        self._present(status.get("clientCertificateData"), status.get("clientKeyData"))
        self._token = status.get("token")
        expiry = status.get("expirationTimestamp")
        self._expires = datetime.fromisoformat(expiry).timestamp() - 10 if expiry else float("inf")

    def _present(self, certificate: str | None, key: str | None) -> None:
        if certificate and key:
            with tempfile.TemporaryDirectory() as folder:  # ssl reads keys only from files
                file = Path(folder, "client.pem")
                file.write_text(f"{certificate}\n{key}")
                self.tls.load_cert_chain(file)


def _pem(section: Json, field: str) -> str | None:
    if data := section.get(f"{field}-data"):
        return base64.b64decode(data).decode()
    return Path(section[field]).read_text() if section.get(field) else None


def _anchored(section: Json, folder: Path) -> Json:
    """Paths in a kubeconfig are relative to the file."""
    for field in ("certificate-authority", "client-certificate", "client-key", "tokenFile"):
        if section.get(field):
            section[field] = folder / section[field]
    if os.sep in (section.get("exec") or {}).get("command", ""):
        section["exec"]["command"] = str(folder.absolute() / section["exec"]["command"])
    return section
