"""The quotas of WinRM that are too small for builds."""

from collections.abc import Iterator, Mapping

# The least that a parallel build needs, and where the setting lives.
_QUOTAS = {
    "MaxMemoryPerShellMB": (4096, 2147483647, "Shell"),
    "MaxProcessesPerShell": (100, 2147483647, "Shell"),
    "MaxShellsPerUser": (10, 100, "Shell"),
    "MaxConcurrentOperationsPerUser": (50, 1500, "Service"),
}


def small_quotas(settings: Mapping[str, int], slots: int) -> Iterator[tuple[str, str]]:
    """Each quota that is too small for builds, with its fix."""
    for name, (least, advised, folder) in _QUOTAS.items():
        if name == "MaxShellsPerUser":  # one for each slot, and as many again that have lost their line
            least, advised = max(least, 2 * slots), max(advised, 4 * slots)
        if 0 < settings.get(name, 0) < least:  # 0 means no limit
            yield (
                f"the quota {name} is {settings[name]}, too small for builds",
                rf"On the host, as administrator: Set-Item WSMan:\localhost\{folder}\{name} {advised}",
            )
