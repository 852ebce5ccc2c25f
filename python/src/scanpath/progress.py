"""A progress bar, in a notebook or on a terminal. In a pipe there is none."""

import html
import sys
from typing import Any

from tqdm import tqdm


def _notebook_display() -> Any:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return sys.modules["IPython.display"].display if hasattr(shell, "kernel") else None


class Bar:
    def __init__(self) -> None:
        self._in_notebook: Any = None
        self._on_terminal: tqdm[Any] | None = None

    def show(self, label: str, done: int, total: int | None, seconds_left: int) -> None:
        label += f", {tqdm.format_interval(seconds_left)} left" if total and done else ""
        if display := _notebook_display():
            share = f'value="{done}" max="{total}"' if total else ""
            shown = {"text/html": f"<progress {share}></progress> {html.escape(label)}", "text/plain": label}
            if self._in_notebook is None:
                self._in_notebook = display(shown, raw=True, display_id=True)
            self._in_notebook.update(shown, raw=True)
        elif sys.stderr.isatty():
            if self._on_terminal is None:
                self._on_terminal = tqdm(leave=False, bar_format="{desc} {bar}")
            self._on_terminal.total, self._on_terminal.n = total, min(done, total or 0)
            self._on_terminal.set_description_str(label)

    def close(self) -> None:
        if self._in_notebook is not None:
            self._in_notebook.update({"text/html": "", "text/plain": ""}, raw=True)
        if self._on_terminal is not None:
            self._on_terminal.close()
