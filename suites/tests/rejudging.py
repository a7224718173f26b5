"""Recording a scenario once, and judging any number of rewritten copies of its bundle."""

import json
import shutil
import tempfile
from pathlib import Path

from perfconform.evidence import bundle
from perfconform.recorders import scenario_file
from perfconform.recorders.judge import judge
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.results.result import Outcome

_OWN = {
    "wide": """
rules: [census.matches-ps]
before:
  - {process: server, namespaces: [net, uts]}
  - {thread: worker, in: server}
  - {map: server, name: early.so, offset: 2, pages: 4}
  - {map: server, name: table.db, protection: rw-, shared: true}
  - process: idler
record: -a --namespaces -F 500 --sample-cpu
workload: true
during:
  - {spin: worker, milliseconds: 60}
  - {rename: worker, to: renamed}
  - {unshare: worker, namespaces: [ipc]}
  - {spin: worker, milliseconds: 60}
  - {process: child, parent: worker, namespaces: [uts]}
  - {map: child, name: late.so}
  - {spin: child, milliseconds: 60}
  - exit: child
""",
    "attached": """
before:
  - process: app
  - {thread: worker, in: app}
  - routines: app
  - process: bystander
record: -p app --namespaces -e page-faults:u -c 1 -d -g -m 256
during:
  - {touch: worker, pages: 10}
  - {rename: worker, to: renamed}
  - {rename: bystander, to: unseen}
  - {touch: worker, pages: 10}
  - {process: child, parent: app}
  - {touch: child, pages: 10}
  - exit: child
""",
}
SCENARIOS = {scenario.name: scenario for scenario in scenario_file.load_shipped()}
SCENARIOS |= {n: scenario_file.parse(f"format: 1{text}", n, n) for n, text in _OWN.items()}


class Recorded:
    def __init__(self, out, recorders=("refperf", "perf")):
        self._runner = CaseRunner(
            Plan(kernels=("local",), recorders=recorders, scenarios=(), out=out)
        )
        self._out, self._paths = out, {}

    def close(self):
        self._runner.close()

    def run(self, recorder, scenario):
        return self._runner.run(PlannedCase("local", recorder, SCENARIOS[scenario]))

    def bundle(self, scenario, recorder="refperf"):
        if (recorder, scenario) not in self._paths:
            self._paths[recorder, scenario] = self._out / self.run(recorder, scenario)[0].bundle
        return bundle.open_bundle(self._paths[recorder, scenario])

    def copy(self, scenario, change, recorder="refperf"):
        """`change` takes the copy's folder, and its evidence as JSON, which it may alter."""
        original = self.bundle(scenario, recorder)
        path = Path(tempfile.mkdtemp(dir=self._out)) / "bundle"
        shutil.copytree(original.path, path)
        evidence = json.loads((path / "evidence.json").read_text())
        change(path, evidence)
        (path / "evidence.json").write_text(json.dumps(evidence))
        (path / bundle.CHECKSUMS).unlink()
        bundle.seal(path, original.manifest, original.scenario)
        return bundle.open_bundle(path)

    def judge(self, scenario, change, perf=None):
        return judge(self.copy(scenario, change), self._out, perf)


def failed(results):
    return {result.rule for result in results if result.outcome is Outcome.FAIL}


def required_problems(results):
    return [
        (result.rule, result.findings[0].message if result.findings else result.reason)
        for result in results
        if result.level == "required" and result.outcome not in (Outcome.PASS, Outcome.SKIP)
    ]
