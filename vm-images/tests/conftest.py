import threading

import pytest
from debian_archive import Mirror, Signer, whole_kernel


@pytest.fixture(scope="session")
def signers(tmp_path_factory):
    """The key that the tests trust, and another."""
    keys = [Signer(tmp_path_factory.mktemp(name)) for name in ("trusted", "other")]
    yield keys
    for key in keys:
        key.stop_agent()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERFCONFORM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mirror(signers, cache, monkeypatch):
    """The configured mirror, which starts with kernel 6.12.9 in trixie."""
    with Mirror(signers[0]) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PERFCONFORM_MIRROR", server.url)
        monkeypatch.setenv("PERFCONFORM_KEYRING", str(signers[0].keyring))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        server.publish("trixie", [whole_kernel("6.12.9")])
        yield server
        server.released.set()
        server.shutdown()
