"""The lab's images on an engine: Microsoft's, and those that Packer commits."""

import re

from winlab.channels.docker import Container
from winlab.channels.docker_engine import Engine, EngineError
from winlab.images.packer.build import build_with_packer
from winlab.images.site import Stage
from winlab.labs.docker.pulling import follow_pull
from winlab.machine.remote import remote_machine
from winlab.waits import Wait


class EngineImages:
    """A `Site`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.name = "docker-" + re.sub(r"\W+", "-", engine.host).strip("-")

    def pull(self, image: str) -> None:
        if self.has(image):
            return
        with Wait(f"Pulling {image}", f"pull to {self.name}"):
            follow_pull(image, self._engine.lines("POST", "/images/create", fromImage=image))

    def build(self, stage: Stage) -> str:
        env = {"DOCKER_HOST": self._engine.host}
        if self._engine.certificates:
            env |= {"DOCKER_CERT_PATH": str(self._engine.certificates), "DOCKER_TLS_VERIFY": "1"}
        return build_with_packer(
            "docker",
            stage,
            variables={},
            connect=lambda booted: remote_machine(booted.id[:12], Container(self._engine, booted.id)),
            env=env,
        )

    def has(self, snapshot: str) -> bool:
        return self._exists("GET", f"/images/{snapshot}/json")

    def remove(self, snapshot: str) -> None:
        self._exists("DELETE", f"/images/{snapshot}")

    def _exists(self, method: str, path: str) -> bool:
        try:
            self._engine.request(method, path)
        except EngineError as error:
            if error.status != 404:
                raise
            return False
        return True
