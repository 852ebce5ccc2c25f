"""Finds the engine's binary. As a script it starts the one in the wheel, so it imports nothing of the package."""

import ctypes
import os
import platform
import shutil
import sys
from contextlib import suppress
from pathlib import Path

PACKED = Path(__file__).parent / "bin/scanpath"
# The system's libraries that the binary links to.
LIBRARIES = ["libgstapp-1.0.so.0", "libgstaudio-1.0.so.0", "libgstvideo-1.0.so.0", "libsqlite3.so.0"]
INSTALL = {
    "debian": "sudo apt-get install gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad "
    "gstreamer1.0-plugins-ugly gstreamer1.0-libav libsqlite3-0",
    "fedora": "sudo dnf install gstreamer1-plugins-base gstreamer1-plugins-good gstreamer1-plugins-bad-free "
    "gstreamer1-plugins-ugly gstreamer1-plugin-libav sqlite-libs",
    "arch": "sudo pacman -S gst-plugins-base gst-plugins-good gst-plugins-bad gst-plugins-ugly gst-libav sqlite",
}


def install_command() -> str:
    """For this system's family, or else for Debian's."""
    families = []
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        families = [release["ID"], *release.get("ID_LIKE", "").split()]
    return next((INSTALL[family] for family in families if family in INSTALL), INSTALL["debian"])


def find() -> str:
    """The one that SCANPATH_BINARY names, or else the wheel's, or else the one on the PATH."""
    named = os.environ.get("SCANPATH_BINARY")
    if not named and PACKED.exists():
        return packed()
    if found := shutil.which(named or "scanpath"):
        return found
    raise FileNotFoundError(
        "there is no `scanpath` command; install the wheel that holds it, put it on the PATH, or name it in "
        "SCANPATH_BINARY"
    )


def packed() -> str:
    try:
        for library in LIBRARIES if sys.platform == "linux" else []:
            ctypes.CDLL(library)
    except OSError:
        raise FileNotFoundError(
            f"scanpath needs GStreamer; install it with:\n  {install_command()}"
        ) from None
    return str(PACKED)


def environment() -> dict[str, str]:
    """With this Python first on the PATH, since the engine runs `python3` for pip and for users' nodes."""
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}


if __name__ == "__main__":
    import signal

    # Python ignores these, and the engine would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execve(packed(), ["scanpath", *sys.argv[1:]], environment())
    except OSError as error:
        sys.exit(f"error: {error}")
