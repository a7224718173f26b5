"""The step that makes records which do not compress."""

from perfconform.agent.actors import Actors
from perfconform.agent.in_actor import noise as in_actor
from perfconform.agent.steps.base import Maps, performs


@performs("noise")
def noise(actors: Actors, role: str, maps: int) -> Maps:
    folder = actors.files.folder()
    actors.call(role, in_actor.map_noise, folder, maps)
    return tuple(m for m in actors.executable_maps(role) if m.path.startswith(f"{folder}/"))
