"""What a reader learns about the threads of containers, from the recorder and kernel together."""

from collections.abc import Iterator

from perfconform.common.grouping import by
from perfconform.evidence.conditions import SLOTS, STAGE, WORKLOAD
from perfconform.evidence.schema import Container, Namespace, Task
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import PERF_RECORD, slot_field, uapi, wrong_field
from perfconform.recorders.rules.run import Run, is_a, subject_of
from perfconform.recorders.scenarios.steps.containers import ByEngine
from perfconform.recorders.scenarios.steps.tasks import Birth
from perfconform.results.rule import Check, Finding, Level, Policy, rule


def _threads(run: Run) -> Iterator[tuple[Container, Task]]:
    """The threads that `docker top` lists and the recorder must know, as /proc last showed them."""
    latest = {
        tid: p.task for tid, p in run.population.items() if p.steady and run.must_describe(p.task)
    }
    for act in run.evidence.acts:
        if act.phase == "before":
            continue
        if act.role == WORKLOAD or not run.hears(act):
            latest.pop(act.task.tid, None)
        elif is_a(act, Birth, ByEngine) or act.task.tid in latest:
            latest[act.task.tid] = act.task
    for container in run.evidence.containers:
        yield from ((container, latest[tid]) for tid in container.threads if tid in latest)


@rule(
    "containers.match-top",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth; docker-top(1)",
    policy=Policy.UPSET_BY_LOSS | Policy.NEEDS_SYNTHESIS,
)
def containers_match_top(run: Run) -> Iterator[Check]:
    """By the records, the chosen processes of a container have the threads that `docker top` lists.

    Those that its runtime started and ended again do not count.
    """
    records, threads = by(subject_of, [*run.synthesized, *run.live]), list(_threads(run))
    for container, task in threads:
        # A thread that is born while recording has its name from its parent.
        born = any(r.time for r in records.get((RecordType.FORK, task.tid), ()))
        due = [t for t in run.types_per_thread if not (born and t == RecordType.COMM)]
        who, missing = run.who(task.tid), [t.name for t in due if (t, task.tid) not in records]
        message = f"docker top lists {who} in {container.role}, which has no "
        message += f"{' and no '.join(missing)} record"
        # Of a thread that is older than the recording, a reader can do without the FORK.
        is_harmless = missing == ["FORK"] and task.tid in run.population
        yield who.finding(message, missing[0]) if missing and not is_harmless else None

    listed = {tid for container in run.evidence.containers for tid in container.threads}
    homes = {task.pid: container for container, task in threads if task.tid in run.roles}
    for (type, tid), found in records.items():
        describes_thread = type in (RecordType.FORK, RecordType.COMM, RecordType.NAMESPACES)
        home = homes.get(found[0]["pid"]) if describes_thread else None
        if home and tid not in listed and (RecordType.EXIT, tid) not in records:
            message = f"the {found[0]} puts thread {tid} in {home.role}; docker top has no such"
            yield (
                None
                if tid in run.roles
                else Finding(message, found[0].offset, record=found[0].name)
            )


@rule(
    "containers.namespaces",
    Level.REQUIRED,
    source=uapi("PERF_RECORD_NAMESPACES"),
    policy=Policy.UPSET_BY_LOSS | Policy.NEEDS_SYNTHESIS,
    needs=("namespaces",),
)
def containers_namespaces(run: Run) -> Iterator[Check]:
    """A thread's last NAMESPACES record holds the namespaces that its container's settings give."""
    records = by(subject_of, [*run.synthesized, *run.live])
    for container, task in _threads(run):
        if found := records.get((RecordType.NAMESPACES, task.tid)):
            yield _wrong_slot(run, found[-1], container, task)


def _wrong_slot(run: Run, record: Record, container: Container, task: Task) -> Check:
    links = [(link["dev"], link["ino"]) for link in record["link_info"]]
    for number, (slot, link, right) in enumerate(zip(SLOTS, links, task.namespaces, strict=False)):
        if link != right:
            who = run.who(task.tid).then(f" in the container {container.role}")
            actual, expected = (_whose(run, container, number, each) for each in (link, right))
            field = slot_field(number, link, [right])
            return wrong_field(record, who, field, actual, expected, f"{slot} namespace")
    return None


def _whose(run: Run, container: Container, slot: int, link: Namespace) -> str:
    owners = {container.host[slot]: "the host's"}
    for act in run.evidence.acts:
        is_host = act.role == STAGE and run.evidence.bystanders
        owners.setdefault(act.task.namespaces[slot], "the host's" if is_host else f"{act.role}'s")
    return f"{link[0]}/{link[1]:#x}" + (f" ({owners[link]})" if link in owners else "")
