"""Checks whether a process is still running."""


def is_running(pid: int) -> bool:
    """Whether the process exists and is not a zombie. In a container with no init, zombies stay for ever."""
    import psutil  # noqa: PLC0415 (slow to import)

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
