"""Run recorders through scenarios on real kernels, and judge what they write.

Exit status: 0 conforms, 1 does not, 2 wrong usage, 3 the harness could not find out.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import perfconform_images as images
from perfconform.agent import allowance
from perfconform.cli.shared import amounts, conclude, fetching, names, out_folder
from perfconform.common import room, written
from perfconform.common.errors import HarnessError, Status, UsageError
from perfconform.evidence import bundle
from perfconform.recorders import scenario_file
from perfconform.recorders.runner import launch
from perfconform.recorders.runner.plan import DOCKER, LOCAL, PERF, REFPERF, Plan, runs_on
from perfconform.recorders.runner.progress import Progress
from perfconform.recorders.runner.resolve import resolve
from perfconform.results.result import Result
from perfconform.results.rule import Level
from perfconform.targets.local import why_not_local

EXAMPLES = """\
perfconform run -k census
perfconform run --docker
perfconform run --kernel all -n 2 --recorder ./my-recorder
perfconform run --kernel ~/linux/arch/x86/boot/bzImage --scenario bug.yaml
"""

FALLBACK_KERNEL = "6.12"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_plan_arguments(parser)
    parser.add_argument(
        "-n",
        dest="workers",
        type=positive,
        metavar="N",
        help="run up to N targets at once; with fewer kernels than that, each one's "
        "scenarios are shared out among several VMs",
    )
    parser.add_argument(
        "--tx",
        action="append",
        default=[],
        metavar="SPEC",
        help="add a pytest-xdist worker, which takes one kernel at a time, such as "
        "ssh=HOST//python=/opt/venv/bin/python; that Python has this perfconform installed",
    )
    conclude.add_arguments(parser)


def add_plan_arguments(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    parser.add_argument(
        "--scenario",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="run this scenario instead of the suite's own",
    )
    names.add_argument(parser, "scenario")


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kernel",
        action="append",
        metavar="K",
        help=f"local, a series ({', '.join(images.SERIES)}), a version such as 6.12.117, a series "
        "with an architecture (6.12:arm64, 6.12:arm64-16k, 6.12:s390x), all, or the path of an "
        "image, a build tree or a .deb "
        f"(default: local, or {FALLBACK_KERNEL} without permission to record here)",
    )
    parser.add_argument(
        "--docker",
        action="store_true",
        help="run the Containers and Symbols groups with your Docker engine, or else a private "
        "one; without --kernel, run nothing else",
    )
    parser.add_argument(
        "--recorder",
        action="append",
        metavar="R",
        help="refperf, perf, a build such as perf-6.12, a YAML profile, or an executable that "
        "takes perf's arguments (default: refperf, and perf where there is one)",
    )
    parser.add_argument(
        "--timeout",
        type=amounts.seconds,
        metavar="SECONDS",
        help="how long a recorder may take to start or to stop (default: 30, in a VM 90)",
    )
    parser.add_argument(
        "--max-output",
        type=amounts.size,
        default=allowance.DEFAULT,
        metavar="SIZE",
        help="how much a recorder may write and print in one scenario; it is held in memory "
        f"(default: {allowance.DEFAULT >> 20}M)",
    )
    fetching.add_arguments(parser)


def run(args: argparse.Namespace) -> Status:
    results: list[Result] = []
    with out_folder.held(args.out), conclude.partial_if_interrupted(lambda: results, args):
        with Progress() as progress:
            plan = make_plan(args, progress.say)
            conclude.prepare(args)
            get_ready(plan, args, progress.say)
            collector = launch.Collector(plan, progress)
            try:
                with gathering_evidence(plan):
                    launch.launch(collector, _workers(args, plan))
            finally:
                results += collector.results
        return conclude.conclude(results, args)


@contextmanager
def gathering_evidence(plan: Plan) -> Iterator[None]:
    """Make way for this run's bundles and console logs."""
    with room.writing_to(plan.out):
        bundle.set_aside(plan.out / "bundles")
        for kernel, guest in {*plan.targets(), *((kernel, 0) for kernel in plan.kernels)}:
            written.reserve(plan.out, plan.console_log(kernel, guest))
        with bundle.filling(plan.out / "bundles"):
            yield


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"takes a positive whole number, not {text!r}")
    return int(text)


def make_plan(args: argparse.Namespace, say: Callable[[str], None]) -> Plan:
    paths = list(dict.fromkeys(args.scenario))
    own = [scenario_file.load(path) for path in paths]
    for name, number in Counter(scenario.name for scenario in own).items():
        if number > 1:
            raise UsageError(f"{number} of the scenarios are called {name}; give each its own name")
    named = args.kernel or ([] if args.docker else [LOCAL if args.tx else _default_kernel(say)])
    if DOCKER in named:
        raise UsageError(f"{DOCKER} is not a kernel; give --docker, or ./{DOCKER} for that file")
    kernels = [kernel for spec in named for kernel in (images.SERIES if spec == "all" else [spec])]
    kernels += [DOCKER] if args.docker else []
    for scenario in own:
        if not any(runs_on(scenario, kernel) for kernel in kernels):
            flag = "--docker" if scenario.needs_engine else "a --kernel, such as --kernel local"
            raise UsageError(f"the scenario {scenario.name} needs {flag}")
    return Plan(
        kernels=tuple(dict.fromkeys(kernels)),
        recorders=tuple(dict.fromkeys(args.recorder or [REFPERF, PERF])),
        scenarios=tuple(
            s
            for s in own or scenario_file.load_shipped()
            if names.is_chosen(s.name, args.expressions)
        ),
        out=args.out,
        perf_is_optional=not args.recorder,
        scenario_files={scenario.name: path for scenario, path in zip(own, paths, strict=True)},
        known_failures=tuple(conclude.expected_failures(args)),
        level=Level(args.level),
        mirror=tuple(args.mirror),
        lock=fetching.open_lock(args),
        timeout=args.timeout,
        max_output=args.max_output,
        guests=_guests(args.workers or 1, set(kernels)),
    )


def _guests(workers: int, kernels: set[str]) -> int:
    """The running kernel and Docker take one worker each, and the VMs have the rest."""
    in_vms = kernels - {LOCAL, DOCKER}
    return max(1, (workers - len(kernels - in_vms)) // max(1, len(in_vms)))


def _default_kernel(say: Callable[[str], None]) -> str:
    if reason := why_not_local():
        say(f"{reason}; using a VM with kernel {FALLBACK_KERNEL} instead")
        return FALLBACK_KERNEL
    return LOCAL


def _workers(args: argparse.Namespace, plan: Plan) -> list[str]:
    local = min(args.workers or 0, len(plan.targets()))
    return [*args.tx, *["popen"] * (local if args.tx or local > 1 else 0)]


def get_ready(plan: Plan, args: argparse.Namespace, say: Callable[[str], None]) -> None:
    """Find every mistake, and fetch what is needed, before anything starts."""
    busy = dict.fromkeys(planned.kernel for planned in plan.cases())
    if not busy:
        flag = "--kernel" if DOCKER in plan.kernels else "--docker"
        hint = f" without {flag}" if plan.scenarios else ""
        raise HarnessError(
            f"nothing ran: no scenario matches -k {' or '.join(args.expressions)!r}{hint}"
        )
    # Another machine fetches for itself, but only this one can add to the lock file.
    for kernel in () if args.tx and not plan.lock else busy:
        try:
            if len(resolve(plan, kernel, say).recorders) < len(plan.recorders):
                say(f"{kernel}: there is no working perf on PATH, so nothing is compared with it")
        except HarnessError as error:
            plan.unavailable[kernel] = str(error)
            for line in str(error).splitlines():
                say(f"{kernel}: {line}")
    fetching.save_lock(plan.lock, say)
