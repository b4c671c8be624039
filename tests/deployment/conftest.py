import shutil

import pytest

import rlcourse
from rlcourse.lesson import find

BRIEF = {"preset": "smoke", "quiet": True, "evaluations": 1, "final_episodes": 2}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a very short run, shared between tests."""
    folders = {}

    def folder(lesson, steps=256, **settings):
        key = repr((lesson, steps, settings))
        if key not in folders:
            out = tmp_path_factory.mktemp("run")
            folders[key] = rlcourse.train(lesson, out=out, steps=steps, **BRIEF, **settings).folder
        return folders[key]

    return folder


@pytest.fixture
def edited(tmp_path):
    """A learner's copy of a lesson, with one piece of text replaced."""

    def copy(lesson, file, old, new):
        folder = shutil.copytree(find(lesson).folder, tmp_path / "mine")
        text = (folder / file).read_text("utf-8")
        assert old in text
        (folder / file).write_text(text.replace(old, new), "utf-8")
        return folder

    return copy


@pytest.fixture(autouse=True)
def no_gifs(monkeypatch):
    monkeypatch.setattr("rlcourse.reporting.video.save_gif", lambda *_: False)
