"""Which kernel a series leads to, and what the cache then holds."""

import json
from itertools import pairwise

import pytest
from debian_archive import NEEDED_MODULES, Deb, split_kernel, whole_kernel

import perfconform_images as images
from perfconform.cli import main
from perfconform_images.versions import version_key


def test_the_newest_kernel_of_the_series_is_fetched_and_recorded(mirror):
    newest = whole_kernel("6.12.117")
    cloud = Deb("linux-image-6.12.200-cloud-amd64-unsigned", "6.12.200-1", {})
    mirror.publish("trixie", [whole_kernel("6.12.99"), newest, cloud, whole_kernel("6.13.1")])
    kernel = images.kernel("6.12")
    assert (kernel.series, kernel.release) == ("6.12", "6.12.117-amd64")
    assert (kernel.version, kernel.sha256) == ("6.12.117-1", newest.sha256)
    assert b"6.12.117-amd64" in kernel.image.read_bytes()


def test_only_the_needed_modules_are_kept(mirror):
    modules = images.kernel("6.12").modules
    assert sorted(path.name for path in modules.rglob("*.ko*")) == NEEDED_MODULES
    assert (modules / "modules.dep").exists()


def test_a_warm_cache_makes_no_request_and_needs_no_program(mirror, monkeypatch):
    first = images.kernel("6.12")
    mirror.requests.clear()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PERFCONFORM_KEYRING", "absent")
    assert images.kernel("6.12") == images.cached_kernel("6.12") == first
    assert mirror.requests == []


@pytest.mark.parametrize("first", ["7", "7.x", "7.10"])
def test_every_name_of_the_newest_series_shares_one_entry(mirror, first):
    mirror.publish("trixie-backports", [*split_kernel("7.9.4"), *split_kernel("7.10.1")])
    kernel = images.kernel(first)
    mirror.requests.clear()
    assert kernel.release == "7.10.1+deb13-amd64"
    assert sorted(path.name for path in kernel.modules.rglob("*.ko")) == NEEDED_MODULES
    assert [images.kernel(name) for name in ("7", "7.x", "7.10")] == [kernel] * 3
    assert mirror.requests == []


def test_an_older_series_does_not_become_the_newest(mirror):
    mirror.publish("trixie-backports", [*split_kernel("7.2.4"), *split_kernel("7.3.1")])
    assert images.kernel("7.2").series == "7.2"
    assert images.kernel("7.x").series == "7.3"


def test_a_kernel_whose_modules_are_not_there_yet_is_passed_over(mirror):
    mirror.publish("trixie-backports", [*split_kernel("7.3.1"), split_kernel("7.3.2")[0]])
    assert images.kernel("7.x").release == "7.3.1+deb13-amd64"


def test_a_superseded_series_leads_to_its_successor_and_says_so(mirror):
    mirror.publish("trixie-backports", split_kernel("7.4.1"))
    lines = []
    assert images.kernel("7.3", progress=lines.append).series == "7.4"
    assert any("7.3 has left the mirror" in line for line in lines)
    with pytest.raises(images.ImageError, match=r"no 7\.5 yet"):
        images.kernel("7.5")
    with pytest.warns(UserWarning, match=r"7\.3 has left the mirror: using 7\.4\.1"):
        images.kernel("7.3")


@pytest.mark.parametrize("series", ["7.2", "7.5"])
def test_a_series_is_taken_from_whichever_suite_has_it(mirror, series):
    mirror.publish("trixie-backports", split_kernel("7.4.1"))
    mirror.publish("forky", split_kernel(f"{series}.12"))
    assert images.kernel(series).series == series
    assert images.kernel("7.x").series == "7.4"


def test_the_next_suite_serves_once_backports_has_moved_on(mirror):
    mirror.publish("trixie-backports", split_kernel("8.0.1"))
    mirror.publish("forky", split_kernel("7.9.1"))
    assert images.kernel("7.x").series == "7.9"


def test_a_suite_that_left_the_mirror_is_explained(mirror):
    with pytest.raises(images.ImageError, match=r"has no kernel 5\.10.*404.*--mirror"):
        images.kernel("5.10")


def test_a_damaged_entry_is_built_again(mirror):
    image = images.kernel("6.12").image
    content = image.read_bytes()
    image.write_bytes(content[:100])
    assert images.cached_kernel("6.12") is None
    assert images.kernel("6.12").image.read_bytes() == content


def test_an_entry_of_a_newer_format_is_refused(mirror, cache):
    images.kernel("6.12")
    (cache / "kernel/6.12/manifest.json").write_text('{"format": 2}')
    with pytest.raises(images.ImageError, match="has format 2"):
        images.kernel("6.12")


def test_a_cache_that_cannot_be_written_is_explained(mirror, cache):
    cache.write_text("a file")
    with pytest.raises(images.ImageError, match="cannot fill the cache"):
        images.kernel("6.12")


def test_the_cache_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.delenv("PERFCONFORM_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert images.cache_folder() == tmp_path / "perfconform"


def test_versions_sort_as_in_dpkg():
    ordered = ["1~rc1-1", "1-1~bpo1", "1-1", "1-1+b1", "1a", "1.1", "1.9", "1.10", "1:0"]
    for older, newer in pairwise(ordered):
        assert version_key(older) < version_key(newer)


def test_the_command_lists_the_cache_without_a_request(mirror, capsys):
    kernel = images.kernel("6.12")
    mirror.requests.clear()
    assert main(["kernels", "--json"]) == 0
    rows = {row["series"]: row for row in json.loads(capsys.readouterr().out)["kernels"]}
    assert tuple(rows) == images.SERIES
    assert rows["6.12"]["kernel"]["sha256"] == kernel.sha256
    assert rows["6.12"]["perf"] is rows["6.1"]["kernel"] is None
    assert main(["kernels"]) == 0
    assert "6.12    6.12.9-amd64  not cached" in capsys.readouterr().out
    assert mirror.requests == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["4.19"], 2, "not in the catalog"),
        (["--fetch", "."], 2, "not in the catalog"),
        (["--fetch", "--mirror", "nonsense"], 2, "not an http, https or file URL"),
        (["--fetch", "6.1"], 3, "has no kernel 6.1"),
    ],
)
def test_the_command_tells_bad_usage_from_a_failed_download(
    mirror, capsys, arguments, status, message
):
    assert main(["kernels", *arguments]) == status
    assert message in capsys.readouterr().err
