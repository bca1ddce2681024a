"""Install Streamglass one way and use it: `python -m tests.installation checkout|wheel|git|image [BASE]`.

These checks run outside pytest, because each one builds and installs the project first.
"""

import sys
import tempfile
from pathlib import Path

from tests.installation.checkout import check_first_run
from tests.installation.image import check_image
from tests.installation.package import check_git_install, check_wheel_install

CHECKS = {"checkout": check_first_run, "wheel": check_wheel_install, "git": check_git_install, "image": check_image}

if __name__ == "__main__":
    source, *arguments = sys.argv[1:]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)  # the image's user must be able to read its files
        CHECKS[source](Path(directory), *arguments)
    print(f"Installed from the {source}, Streamglass serves its pages and runs its models.")
