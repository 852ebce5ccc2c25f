"""`scanpath-ray`: a batch on a Ray cluster, with one task for each recording."""

import argparse
import json
import logging
import os
import subprocess
import sys
import textwrap
from typing import Any

INTERRUPTED = 130


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scanpath-ray",
        description="Run `scanpath batch` on a Ray cluster. Every node must see the current folder, "
        "the graph, the recordings and --out under the same paths.",
    )
    add = parser.add_argument
    add("graph", help="a YAML file, or the name of a built-in graph")
    add("folder", help="it holds the recordings")
    add("--out", default="results", metavar="DIR", help="as for `scanpath batch`")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="as for `scanpath batch`")
    add("--tap", action="append", default=[], metavar="STREAM", help="as for `scanpath batch`")
    add("--corrections", metavar="DIR", help="as for `scanpath batch`")
    add("--device", default="auto", choices=["auto", "cpu", "cuda"], help="`cpu` asks for no GPU")
    add("--force", action="store_true", help="run even those that are done")
    add(
        "--address",
        default=os.environ.get("RAY_ADDRESS", "auto"),
        help="the cluster; `local` starts one here",
    )
    add(
        "--binary",
        default=os.environ.get("SCANPATH_BINARY", "scanpath"),
        help="scanpath, as each node finds it",
    )
    add("--cpus", type=float, default=1, metavar="N", help="cores for each recording (default: 1)")
    add(
        "--gpus",
        type=float,
        metavar="N",
        help="GPUs for each, such as 0.25 (default: 1 for a graph with a model, if the cluster has any)",
    )
    add(
        "--retries",
        type=int,
        default=3,
        metavar="N",
        help="how often a lost worker's recording is tried again (default: 3)",
    )
    return parser.parse_args()


def run_on_cluster(
    options: argparse.Namespace, command: list[str], names: list[str], wants_gpu: bool
) -> dict[str, str]:
    """Runs the recordings `names`, and says why each that failed did."""
    import ray
    from tqdm import tqdm

    folder = os.getcwd()

    # Defined here so that Ray sends it by value, and workers need only Ray and the binary.
    def run(name: str) -> tuple[bool, list[str]]:
        done = subprocess.run(
            [command[0], "batch", f"--only={name}", *command[1:]],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode < 0 or done.returncode == INTERRUPTED:
            raise InterruptedError("its node is going down")
        lines = done.stderr.splitlines()
        # The binary's own table has one row here, between a header and the counts.
        row = (
            [line[lines[0].index("notes") :] for line in lines[1:-1]]
            if lines[0].startswith("recording")
            else lines
        )
        return done.returncode == 0, row if done.returncode or len(lines) > 1 else []

    ray.init(address=options.address, logging_level=logging.WARNING, log_to_driver=False)
    gpus = options.gpus
    if gpus is None:
        gpus = 1 if options.device == "cuda" or (wants_gpu and ray.cluster_resources().get("GPU")) else 0
    for kind, wanted in {"CPU": options.cpus, "GPU": gpus}.items():
        if all(node["Resources"].get(kind, 0) < wanted for node in ray.nodes() if node["Alive"]):  # type: ignore[no-untyped-call]
            print(
                f"warning: waiting for a node with {wanted:g} of {kind} to join the cluster", file=sys.stderr
            )
    task: Any = ray.remote(run)
    task = task.options(
        num_cpus=options.cpus, num_gpus=gpus, max_retries=options.retries, retry_exceptions=[InterruptedError]
    )
    waiting, failures = {task.remote(name): name for name in names}, {}
    with tqdm(total=len(names), unit="recording", disable=None, leave=False) as bar:
        while waiting:
            for result in ray.wait(list(waiting), num_returns=min(len(waiting), 100), timeout=1)[0]:
                name = waiting.pop(result)
                try:
                    succeeded, notes = ray.get(result)
                except ray.exceptions.RayError as error:
                    succeeded, notes = False, [f"Ray gave up on it: {str(error).strip().splitlines()[-1]}"]
                if not succeeded:
                    failures[name] = "\n".join(notes)
                for note in filter(None, notes if succeeded else []):
                    bar.write(f"{name}: {note}", file=sys.stderr)
                bar.update()
    return failures


def drive(options: argparse.Namespace) -> int:
    flags = [f"--out={options.out}", f"--device={options.device}", *(["--force"] if options.force else [])]
    flags += [f"--{flag}={value}" for flag in ["set", "tap"] for value in getattr(options, flag)]
    corrections = options.corrections or os.environ.get("SCANPATH_CORRECTIONS")
    flags += [f"--corrections={corrections}"] if corrections else []
    flags += ["--", options.graph, options.folder]
    planned = subprocess.run([options.binary, "batch", "--plan", *flags], stdout=subprocess.PIPE)
    if planned.returncode:
        return planned.returncode
    plan = json.loads(planned.stdout)
    names = [recording["name"] for recording in plan["recordings"] if not recording["done"]]
    failures = run_on_cluster(options, [options.binary, *flags], names, plan["gpu"]) if names else {}
    for name, cause in sorted(failures.items()):
        print(f"{name} failed:\n{textwrap.indent(cause, '  ')}", file=sys.stderr)
    done, skipped = len(names) - len(failures), len(plan["recordings"]) - len(names)
    print(f"{done} done, {skipped} skipped as done before, {len(failures)} failed", file=sys.stderr)
    return subprocess.run([options.binary, "batch", "--collect", *flags]).returncode or int(bool(failures))


def main() -> int:
    options = arguments()
    try:
        return drive(options)
    except KeyboardInterrupt:
        return INTERRUPTED
    except ModuleNotFoundError as error:
        fault = f"{error.name} is missing; in scanpath's checkout, run: pip install './python[ray]'"
    except ConnectionError as error:
        fault = f"no Ray cluster answers ({error}); start one, or give --address"
    except OSError as error:
        fault = f"cannot run {options.binary}: {error.strerror}; --binary can name it"
    print(f"error: {fault}", file=sys.stderr)
    return 2
