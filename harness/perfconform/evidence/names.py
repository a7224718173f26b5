"""The names of the files that the agent puts into a bundle."""

EVIDENCE = "evidence.json"


def recording_name(index: int) -> str:
    return f"perf-{index + 1}.data" if index else "perf.data"


def log_name(index: int) -> str:
    return f"recorder-{index + 1}.log" if index else "recorder.log"


def output_name(tool: str) -> str:
    return f"{tool}.log"


def errors_name(tool: str) -> str:
    return f"{tool}-errors.log"
