"""What was written against a release, or stored with it, still works. See ci/releases/README.md."""

import importlib.util
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import perfconform_images as images

pytestmark = pytest.mark.slow

CI = Path(__file__).resolve().parents[1]
INTERFACES = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(CI.glob("releases/*/interface.json"))
}

_spec = importlib.util.spec_from_file_location("freeze_release", CI / "freeze_release.py")
freeze = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(freeze)


def for_each(argument, values_in):
    cases = [(name, value) for name, frozen in INTERFACES.items() for value in values_in(frozen)]
    return pytest.mark.parametrize(("release", argument), cases, scope="module")


WHOLE = [name for name, frozen in INTERFACES.items() if "rules" in frozen]
"""The others freeze one format, by their commands alone."""

each_release = pytest.mark.parametrize("release", WHOLE, scope="module")
each_run = for_each("name", lambda it: re.findall(r"--out out/(\S+)", " ".join(it["commands"])))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folders = {release: tmp_path_factory.mktemp(release) for release in INTERFACES}
    for release, folder in folders.items():
        archive = CI / "releases" / release / "stored.tar.xz"
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    return folders


@pytest.fixture(scope="module")
def replayed(unpacked):
    """What each release's commands do today. They leave their results in out/."""
    for frozen in INTERFACES.values():
        for series in re.findall(r" kernels --json (\S+)", "\n".join(frozen["commands"])):
            images.kernel(series), images.perf(series)  # its fields show only once it is cached
    return {
        release: freeze.command_facts(list(INTERFACES[release]["commands"]), folder)
        for release, folder in unpacked.items()
    }


@pytest.fixture
def stored(unpacked, release):
    return unpacked[release]


def succeed(line, folder):
    done = freeze.run(line, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def read(path):
    return json.loads(path.read_text())


def verdicts(folder):
    return {
        (result["implementation"], result["scenario"], result["rule"]): (
            result["outcome"],
            result["examined"],
            sorted((finding["offset"] for finding in result["findings"]), key=str),
        )
        for result in read(folder / "results.json")["results"]
    }


@for_each("line", lambda frozen: frozen["commands"])
def test_a_command_keeps_its_flags_fields_and_exit_status(release, line, replayed):
    assert set(INTERFACES[release]["commands"][line]) - set(replayed[release][line]) == set()


@for_each("module", lambda frozen: frozen.get("python", ()))
def test_a_module_keeps_its_names_members_and_parameters(release, module):
    then, now = set(INTERFACES[release]["python"][module]), set(freeze.python_facts(module))
    assert {fact for fact in then - now if " needs " not in fact} == set()
    newly_needed = {fact for fact in now - then if " needs " in fact}
    assert {fact for fact in newly_needed if fact.split()[0] in then} == set()


@each_run
def test_verdicts_stay(name, stored, replayed):
    then, now = verdicts(stored / "runs" / name), verdicts(stored / "out" / name)
    assert then
    assert {case: now.get(case) for case in then} == then


@each_run
def test_compare_reads_stored_results_and_finds_nothing_broken(name, stored, replayed):
    changes = json.loads(succeed(f"perfconform compare runs/{name} out/{name} --json", stored))
    assert sum(pair["compared"] for pair in changes["pairs"]) > 0
    assert changes["broke"] == changes["only_old"] == []


def test_every_format_of_the_adapter_protocol_is_frozen(unpacked):
    declarations = [path for at in unpacked.values() for path in at.glob("*/declaration.json")]
    newest = json.loads(succeed("refperf dump --describe", CI))["format"]
    assert {read(path)["format"] for path in declarations} == set(range(1, newest + 1))


@each_release
def test_scenarios_load(stored):
    files = [path.relative_to(stored) for path in stored.glob("**/scenarios/**/*.yaml")]
    listed = json.loads(
        succeed(f"perfconform scenarios --json {' '.join(map(str, files))}", stored)
    )
    assert files
    assert sorted(scenario["name"] for scenario in listed) == sorted(path.stem for path in files)


@each_release
def test_rules_keep_their_ids_and_groups(release, stored):
    rules = INTERFACES[release]["rules"]
    listed = json.loads(succeed(f"perfconform rules --json {' '.join(rules)}", stored))["rules"]
    assert rules.items() - {(rule["id"], rule["group"]) for rule in listed} == set()


@each_release
def test_known_failures_load_and_may_name_any_rule(release, stored, tmp_path):
    entry = {"implementation": "absent", "rule": list(INTERFACES[release]["rules"]), "reason": "-"}
    (tmp_path / "all.yaml").write_text(yaml.dump({"format": 1, "known_failures": [entry]}))
    files = [*stored.glob("shipped/known_failures/*.yaml"), tmp_path / "all.yaml"]
    assert len(files) > 1
    flags = " ".join(f"--known-failures '{path}'" for path in files)
    succeed(f"perfconform judge runs/profile/bundles {flags} --out '{tmp_path}'", stored)


@each_release
def test_a_written_list_of_known_failures_is_up_to_date(stored, tmp_path):
    copy = shutil.copy(stored / "written.yaml", tmp_path)
    flags = f"--write-known-failures '{copy}' --out '{tmp_path}'"
    (bundle,) = stored.glob("runs/pair/bundles/*--perf--own-failure")
    succeed(f"perfconform judge '{bundle}' {flags}", stored)
    assert yaml.safe_load(Path(copy).read_text()) == yaml.safe_load(
        (stored / "written.yaml").read_text()
    )


@pytest.mark.root
@each_release
def test_a_profile_spells_the_same_command(stored, tmp_path):
    def options(run):
        (evidence,) = run.glob("bundles/*/evidence.json")
        argv = read(evidence)["sessions"][0]["argv"]
        return {word for word in argv[: argv.index("--")] if "/" not in word and not word.isdigit()}

    flags = "--kernel local --recorder profile.yaml --scenario scenarios/own-profile.yaml"
    succeed(f"perfconform run {flags} --out '{tmp_path}'", stored)
    assert options(stored / "runs/profile") <= options(tmp_path)


@each_release
def test_the_bundles_hold_every_verb(release, stored):
    staged, acts = set(), []
    for bundle in stored.glob("runs/*/bundles/*"):
        evidence = read(bundle / "evidence.json")
        if evidence["sessions"]:
            staged.update(re.findall(r"- \{?(\w+):", (bundle / "scenario.yaml").read_text()))
            acts += evidence["acts"]
    verbs = set(INTERFACES[release]["verbs"])
    assert staged == verbs
    # A sandbox is carried out as a process or as a container.
    assert {act["verb"] for act in acts} == verbs - {"sandbox"}
    assert {act["phase"] for act in acts} >= {"before", "held", "paused", "during"}
