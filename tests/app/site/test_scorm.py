import pytest

from streamglass.app.lessons.course import Course
from streamglass.app.site.builder import build_site
from streamglass.app.site.errors import BuildError
from streamglass.app.site.scorm import check_suspend_data_length
from tests.support.custom_lessons import write_lesson_files

LONG_LESSON_SOURCE = "# T\n\n```lesson\nformat: 1\n```\n" + "".join(f"\n## {index}\n\n- [x] a\n" for index in range(60))


def test_build_stops_if_progress_could_exceed_suspend_data(tmp_path):
    write_lesson_files(tmp_path, {f"{name}.md": LONG_LESSON_SOURCE for name in "abcdefg"})
    check_suspend_data_length(Course(tmp_path))
    write_lesson_files(tmp_path, {"h.md": LONG_LESSON_SOURCE})
    with pytest.raises(BuildError, match=r"can take 4,\d{3} characters, and SCORM 1\.2 stores 4,096"):
        build_site(tmp_path / "site", lesson_directory=tmp_path, is_scorm=True)
    assert not (tmp_path / "site").exists()
