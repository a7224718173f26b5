"""Call chains and stack dumps, against the calls that a step made."""

from collections.abc import Iterator, Sequence

from perfconform.common.grouping import by
from perfconform.common.text import count
from perfconform.evidence.events import TRACEPOINT
from perfconform.evidence.series import Series
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import MAN_PAGE, wrong_field
from perfconform.recorders.rules.expected_samples import Caused, caused
from perfconform.recorders.rules.run import Run, Who, is_a
from perfconform.recorders.rules.sample_fields import kernel_text, user_ip
from perfconform.recorders.rules.sampled import Sampled, in_kernel
from perfconform.recorders.scenarios.steps.series import Touch
from perfconform.results.rule import Check, Level, rule

CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = (2**64 - n for n in (128, 512, 640))
_FIRST_MARKER = 2**64 - 4095
_MARKERS = {CONTEXT_KERNEL: "PERF_CONTEXT_KERNEL", CONTEXT_USER: "PERF_CONTEXT_USER"}
_DEFAULT_DEPTH = 127
_COPY_BLOCK = 64
"""A copy that meets the end of the stack may stop this much before it."""


def chain_differs(
    sample: Record, who: Who, chain: Sequence[int], right: Sequence[int], whole: bool = True
) -> Check:
    """`whole` is false if `right` is only how the chain starts."""
    for index, (entry, expected) in enumerate(zip(chain, right, strict=False)):
        if entry != expected:
            field = f"callchain[{index}]" if index < len(sample["callchain"]) else "callchain"
            actual, wanted = (_MARKERS.get(own, hex(own)) for own in (entry, expected))
            return wrong_field(sample, who, field, actual, wanted, f"callchain[{index}]")
    if len(chain) < len(right) or (whole and len(chain) > len(right)):
        wanted = str(len(right)) if whole else f"at least {len(right)}"
        return wrong_field(sample, who, "callchain", f"of length {len(chain)}", wanted)
    return None


@rule(
    "samples.call-chain",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_SAMPLE_CALLCHAIN",
    needs=("call-graph",),
)
def samples_call_chain(run: Run) -> Iterator[Check]:
    """A call chain holds the kernel's frames and then the user's, each after its marker and with
    the innermost first, up to the depth limit. The kernel's are those that the agent saw in a
    system call of its own, and the user's are the calls that the step made."""
    deferred = {r["cookie"]: r["ips"] for r in run.of_type(RecordType.CALLCHAIN_DEFERRED)}
    chained = (known for known in caused(run) if "callchain" in known.sample.fields)
    for own in by(lambda known: (id(known.source), id(known.round.act)), chained).values():
        paths = by(lambda known: tuple(_kernel_frames(known.sample)), own)
        usual = max(paths, key=lambda path: len(paths[path]))
        if is_a(own[0].round.act, Touch) and (frames := run.evidence.sampling.fault_frames):
            usual = frames[: _depth(run, own[0].source)]
        for known in own:
            chain = list(known.sample["callchain"])
            if chain[-2:-1] == [CONTEXT_DEFERRED] and chain[-1] in deferred:
                chain[-2:] = CONTEXT_USER, *deferred[chain[-1]]
            yield _chain(run, known, chain, usual)


def leads_to_loop(run: Run, source: Sampled, sample: Record, series: Series) -> bool:
    """Whether the chain of a sample in the kernel leads through a system call to a step's calls,
    as far as it goes. Not each does: interrupts and the interpreter enter the kernel too."""
    chain, attribute = sample.fields.get("callchain"), source.attribute
    if chain is None:
        return True
    frames = _kernel_frames(sample)
    if not attribute["exclude_callchain_kernel"] and _other_entry(run, source, frames):
        return False
    if attribute["exclude_callchain_user"] or CONTEXT_DEFERRED in chain:
        return True
    room = _depth(run, source) - len(frames)
    user = list(chain[chain.index(CONTEXT_USER) + 1 :]) if CONTEXT_USER in chain else []
    in_loop = bool(user) and series.loop_start <= user[0] < series.loop_end
    return room <= 0 or (in_loop and user[1:] == list(series.callers[: room - 1]))


def _other_entry(run: Run, source: Sampled, frames: Sequence[int]) -> bool:
    """Whether the kernel's frames are known not to be those of a whole system call."""
    entry = run.evidence.sampling.fault_frames[-1:]
    return bool(entry) and len(frames) < _depth(run, source) and tuple(frames[-1:]) != entry


def _depth(run: Run, source: Sampled) -> int:
    limit = source.attribute["sample_max_stack"] or run.evidence.sampling.max_stack
    return limit or _DEFAULT_DEPTH


def _kernel_frames(sample: Record) -> list[int]:
    chain = sample["callchain"]
    end = next((i for i, entry in enumerate(chain) if i and entry >= _FIRST_MARKER), len(chain))
    return list(chain[1:end] if chain[:1] == [CONTEXT_KERNEL] else ())


def _chain(run: Run, known: Caused, chain: list[int], usual: Sequence[int]) -> Check:
    """Each round takes the same path through the kernel, so the `usual` one is that of all."""
    source, sample, round, who = known
    attribute, right = source.attribute, []
    depth = _depth(run, source)
    if in_kernel(sample) and not attribute["exclude_callchain_kernel"]:
        first = [] if source.event.type == TRACEPOINT else [sample["ip"]]
        if wrong := chain_differs(sample, who, chain, [CONTEXT_KERNEL, *first], whole=False):
            return wrong
        text = kernel_text(run)
        inside = sum(frame in text for frame in usual) if text else len(usual)
        if inside < min(2, depth):
            frames = f"with {count(inside, 'frame')} in the kernel"
            return wrong_field(sample, who, "callchain", frames, "the path from the system call")
        if _other_entry(run, source, usual):
            usual = [*usual[:-1], run.evidence.sampling.fault_frames[-1]]
        right, depth = [CONTEXT_KERNEL, *usual], depth - len(usual)
    if not attribute["exclude_callchain_user"] and depth > 0:
        frames_of_user = [user_ip(known), *round.series.callers]
        is_deferred = CONTEXT_DEFERRED in sample["callchain"]
        right += [CONTEXT_USER, *frames_of_user[: len(chain) if is_deferred else depth]]
    elif chain[len(right) :] == [CONTEXT_USER]:
        return chain_differs(
            sample, who, chain[:-1], right
        )  # a marker before no frames is harmless
    return chain_differs(sample, who, chain, right)


@rule("samples.stack-dump", Level.REQUIRED, source=f"{MAN_PAGE}, PERF_SAMPLE_STACK_USER")
def samples_stack_dump(run: Run) -> Iterator[Check]:
    """A stack dump holds the bytes above the stack pointer: as many as were asked for, or all."""
    for source, sample, round, who in caused(run):
        if "stack_user" not in sample.fields:
            continue
        dump, stack = sample["stack_user"], round.series.stack
        words = [*stack.frames, *range(stack.pointer + 8 * len(stack.frames), stack.end, 8)]
        asked, used = source.attribute["sample_stack_user"], dump["dyn_size"]
        size = min(asked, 8 * len(words))
        if not size - _COPY_BLOCK * (size < asked) <= used <= size:
            field = "stack_user.dyn_size" if dump["size"] else "stack_user.size"
            yield wrong_field(sample, who, field, str(used), str(size))
            continue
        for at, right in zip(range(0, used - 7, 8), words, strict=False):
            if (word := int.from_bytes(dump["data"][at : at + 8], sample.byte_order)) != right:
                label = f"at byte {at} of its stack"
                yield wrong_field(sample, who, "stack_user.data", hex(word), hex(right), label)
                break
        else:
            yield None
