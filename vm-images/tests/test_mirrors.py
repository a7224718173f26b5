"""Which mirrors are asked. The real apt reads each list of sources, and none is contacted."""

import json
import re
import subprocess

import pytest
from debian_archive import flip_a_bit, perf_packages, whole_kernel

import perfconform_images as images
from perfconform.cli import main
from perfconform_images import mirror as mirrors
from perfconform_images.archive import Archive
from perfconform_images.errors import silent
from perfconform_images.mirror import choose_mirrors

KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


@pytest.fixture
def apt(tmp_path, monkeypatch):
    """The folder of an apt without sources, on a machine without any other word of a mirror."""
    for folder in ("sources.list.d", "lists/partial", "apt.conf.d"):
        (tmp_path / folder).mkdir(parents=True)
    folders = {"Etc": tmp_path, "State::Lists": tmp_path / "lists", "Cache": tmp_path}
    settings = "".join(f'Dir::{name} "{path}";\n' for name, path in folders.items())
    (tmp_path / "config").write_text(f'{settings}Dir::State::status "/dev/null";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "config"))
    monkeypatch.delenv("PERFCONFORM_MIRROR", raising=False)
    monkeypatch.setattr(mirrors, "TEMPLATES", tmp_path / "templates")
    return tmp_path


def test_a_source_that_only_looks_like_debians_is_not_taken(apt):
    (apt / "sources.list").write_text(
        f"deb http://vendor.invalid/debian stable main # not signed-by={KEYS}\n"
        "deb [signed-by=/etc/apt/vendor.gpg] http://other.invalid/debian trixie main\n"
    )
    with pytest.raises(images.ImageError, match=r"no Debian mirror is known.*python-apt-common"):
        choose_mirrors()


def stanza(name, suite, keys):
    return f"Types: deb\nURIs: {name}\nSuites: {suite}\nComponents: main\nSigned-By: {keys}\n\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.list",
            "# comment\n\ndeb http://vendor.invalid/debian stable main\n"
            f"deb [signed-by={KEYS}] http://ours.invalid/any trixie main\n",
        ),
        (
            "a.sources",
            "# comment\n\n"
            + stanza("http://vendor.invalid/debian", "stable", "/etc/apt/vendor.gpg")
            + stanza("http://security.invalid", "trixie-security", KEYS)
            + stanza("http://ours.invalid/any", "trixie", KEYS),
        ),
    ],
    ids=["list", "sources"],
)
def test_before_any_update_a_source_counts_by_its_keys(apt, name, text):
    (apt / "sources.list.d" / name).write_text(text)
    assert choose_mirrors() == ["http://ours.invalid/any"]


def test_a_cloud_image_names_a_list_of_mirrors(apt):
    (apt / "list").write_text("# comment\nhttps://cloud.invalid/debian\n")
    (apt / "sources.list.d/a.sources").write_text(stanza(f"mirror+file:{apt}/list", "trixie", KEYS))
    assert choose_mirrors() == ["https://cloud.invalid/debian"]


def test_after_an_update_a_source_counts_by_its_label(apt):
    for label in ("Ubuntu", "Debian-Security", "Debian"):
        (apt / label).mkdir()
        (apt / label / "Packages").write_text("Package: a\nVersion: 1\nArchitecture: all\n")
        (apt / label / "Release").write_text(f"Label: {label}\n")
        with (apt / "sources.list").open("a") as sources:
            sources.write(f"deb [trusted=yes] file:{apt}/{label} ./\n")
    subprocess.run(["apt-get", "-o", "APT::Sandbox::User=root", "-qq", "update"], check=True)
    assert choose_mirrors() == [f"file:{apt}/Debian"]


def test_the_flag_comes_before_the_variable_and_each_takes_several(apt, monkeypatch):
    monkeypatch.setenv("PERFCONFORM_MIRROR", " http://a.invalid/\n file:/a b\n")
    assert choose_mirrors() == choose_mirrors([]) == ["http://a.invalid", "file:/a b"]
    assert choose_mirrors("file:/c") == ["file:/c"]
    with pytest.raises(images.SpecError, match="'nonsense' is not"):
        choose_mirrors(["file:/c", "nonsense"])


@pytest.fixture(scope="module")
def real_mirror():
    return choose_mirrors()[0]


@pytest.mark.slow
@pytest.mark.parametrize("release", ["bookworm", "trixie", "forky"])
def test_the_real_package_of_each_release_gives_debians_archive(
    real_mirror, apt, monkeypatch, release
):
    archive = Archive(real_mirror, apt, silent)
    archive.unpack(archive.index(release).newest("python-apt-common"), apt / "root")
    monkeypatch.setattr(mirrors, "TEMPLATES", apt / "root/usr/share/python-apt/templates")
    (found,) = choose_mirrors()
    assert re.fullmatch(r"https?://(?!security)[\w.]+/debian", found)


def test_a_suite_that_has_moved_comes_from_the_next_mirror(mirror, tmp_path):
    current = mirror.copy_to(tmp_path / "current")
    mirror.publish("bullseye", [whole_kernel("5.10.9")])
    both = [current, mirror.url]
    assert images.kernel("6.12", mirror=both).version == "6.12.9-1"
    assert mirror.requests == []
    assert images.kernel("5.10", mirror=both).version == "5.10.9-1"
    with pytest.raises(images.ImageError, match=rf"{current} has no .*\n{mirror.url} has no"):
        images.kernel("6.1", mirror=both)


@pytest.mark.parametrize("fault", [flip_a_bit, lambda handler, _: handler.send_error(503)])
def test_a_mirror_that_fails_is_passed_over_with_a_word(mirror, tmp_path, fault):
    mirror.faults[".deb"], lines = fault, []
    images.kernel("6.12", mirror=[mirror.url, mirror.copy_to(tmp_path)], progress=lines.append)
    assert any(re.search(r"\.deb failed: .*; trying the next mirror", line) for line in lines)


def test_one_series_that_cannot_be_fetched_does_not_stop_the_others(mirror, capsys):
    mirror.publish("trixie", [whole_kernel("6.12.9"), *perf_packages("6.12.9")])
    assert main(["kernels", "--fetch", "5.10", "6.12"]) == 3
    assert "has no kernel 5.10" in capsys.readouterr().err
    assert images.cached_kernel("6.12") and images.cached_perf("6.12")


@pytest.mark.root
@pytest.mark.slow
def test_a_kernel_that_cannot_be_fetched_is_its_own_error(mirror, tmp_path):
    run = "perfconform run --kernel 6.1 --kernel local --recorder refperf -k census-process"
    assert subprocess.run(run.split(), cwd=tmp_path).returncode == 3
    results = json.loads((tmp_path / "perfconform-out/results.json").read_text())["results"]
    assert {(r["target"], r["outcome"]) for r in results} == {("6.1", "error"), ("local", "pass")}
    assert "has no kernel 6.1" in results[0]["reason"]
    assert mirror.requests == ["dists/bookworm/InRelease"]
